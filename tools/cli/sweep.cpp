#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "host/installation.h"
#include "model/config/text.h"
#include "tools/calibrate/saved_text.h"
#include "tools/cli/output_file.h"
#include "tools/cli/subcommand.h"
#include "tools/cli/sweep_files.h"
#include "tools/common/jobs.h"
#include "tools/sweep/batch.h"
#include "tools/sweep/plot.h"

namespace hcasim::cli {
namespace {

// Keeps the figures of each run, and tells the user what the run had to say.
class SweepHarvest {
public:
    SweepHarvest(const std::vector<sweep::Axis>& axes, const std::vector<sweep::Run>& runs)
        : axes_(axes), runs_(runs), yields_(runs.size()) {}

    void take(std::size_t index, const JobResult& result) {
        Yield& yield = yields_[index];
        yield.status = std::to_string(result.status);
        try {
            yield.rows = sweep::read_figures(result.output);
        } catch (const config::Error& error) {
            yield.status = result.status == 0 ? "unreadable" : yield.status;
            tell(index, error.what());
        }
        if (result.status != 0) {
            tell(index, "exited with status " + yield.status);
        }
        // The same remark from every run would bury the rest.
        for (const std::string& line : calibrate::clean_lines(result.messages)) {
            if (!line.empty() && told_.insert(line).second) {
                tell(index, line.substr(line.rfind("hcasim: ", 0) == 0 ? 8 : 0));
            }
        }
    }

    sweep::Table table() const {
        sweep::Table table(axes_);
        for (std::size_t index = 0; index < runs_.size(); ++index) {
            for (const sweep::Figures& row : yields_[index].rows) {
                table.add(runs_[index], yields_[index].status, row);
            }
        }
        return table;
    }

    std::ptrdiff_t count(const std::string& status) const {
        return std::count_if(yields_.begin(), yields_.end(),
                             [&](const Yield& each) { return each.status == status; });
    }

private:
    struct Yield {
        std::string status = "missing";
        std::vector<sweep::Figures> rows{1};
    };

    void tell(std::size_t index, const std::string& line) const {
        std::cerr << "hcasim: run " << index + 1;
        for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
            std::cerr << ", " << axes_[axis].name << '=' << runs_[index].values[axis];
        }
        std::cerr << ": " << line << '\n';
    }

    const std::vector<sweep::Axis>& axes_;
    const std::vector<sweep::Run>& runs_;
    std::vector<Yield> yields_;
    std::set<std::string> told_;
};

std::vector<Words> commands_of(const std::vector<sweep::Run>& runs) {
    const std::string program = host::own_program();
    std::vector<Words> commands;
    for (const sweep::Run& run : runs) {
        Words& command = commands.emplace_back(run.arguments);
        command.insert(command.begin(), program);
    }
    return commands;
}

int save_one_run(const std::vector<sweep::Run>& runs, const std::string& path) {
    int status = 0;
    const int signal = run_jobs(commands_of(runs), 1, [&](std::size_t, const JobResult& result) {
        std::cerr << result.messages;
        sweep::save_result(path, result);
        status = result.status;
    });
    return signal != 0 ? 128 + signal : status;
}

// Returns the signal that cut the sweep short, or 0.
int gather_sweep(const Arguments& arguments, const std::vector<sweep::Run>& runs, SweepHarvest& harvest) {
    if (const auto directory = arguments.value("merge")) {
        for (std::size_t index = 0; index < runs.size(); ++index) {
            if (const auto result = sweep::load_result(sweep::result_path(*directory, runs[index]))) {
                harvest.take(index, *result);
            }
        }
        if (harvest.count("missing") == static_cast<std::ptrdiff_t>(runs.size())) {
            throw config::Error(*directory +
                                " has no result of this sweep: repeat the --vary and the command of --print");
        }
        return 0;
    }
    const auto wanted = arguments.value("jobs");
    const int jobs =
        wanted ? reading("--jobs", [&] { return parse_bounded(*wanted, 1, 4096); }) : usable_cores();
    std::size_t done = 0;
    const bool shows_progress = isatty(STDERR_FILENO) != 0;
    return run_jobs(commands_of(runs), jobs, [&](std::size_t index, const JobResult& result) {
        std::cerr << (shows_progress ? "\33[K" : "");
        harvest.take(index, result);
        if (shows_progress && ++done < runs.size()) {
            std::cerr << "hcasim: " << done << " of " << runs.size() << " runs done\r";
        }
    });
}

int tabulate_sweep(const Arguments& arguments, const std::vector<sweep::Axis>& axes,
                   const std::vector<sweep::Run>& runs, FileClaims& claims) {
    const std::optional<OutputFile> csv = claim_output_file(arguments, "csv", claims);
    const std::optional<OutputFile> plot = claim_output_file(arguments, "plot", claims);
    SweepHarvest harvest(axes, runs);
    const int signal = gather_sweep(arguments, runs, harvest);
    const sweep::Table table = harvest.table();
    if (csv) {
        csv->write(table.csv());
    } else {
        std::cout << table.csv() << std::flush;
    }
    const auto lacking = static_cast<std::ptrdiff_t>(runs.size()) - harvest.count("0");
    if (lacking > 0) {
        std::cerr << "hcasim: of " << runs.size() << " runs, " << lacking - harvest.count("missing")
                  << " failed and " << harvest.count("missing") << " are missing; see the column 'status'\n";
    } else if (table.columns.size() == axes.size() + 1) {
        std::cerr << "hcasim: no run printed a table of perftest's, or a line such as 'name 12.5'\n";
    }
    if (plot && harvest.count("0") > 0) {
        plot->write(plot_table(table, arguments.value("x").value_or(""), arguments.value("y").value_or("")));
    }
    return signal != 0 ? 128 + signal : lacking > 0 ? 1 : 0;
}

void refuse_sweep_clashes(const Arguments& arguments) {
    const std::vector<std::pair<std::string, Words>> clashes = {
        {"save", {"vary", "print", "merge", "csv", "plot", "jobs"}},
        {"print", {"merge", "csv", "plot", "jobs"}},
        {"merge", {"jobs"}},
    };
    for (const auto& [mode, others] : clashes) {
        const auto other =
            std::find_if(others.begin(), others.end(), [&](const auto& each) { return arguments.has(each); });
        if (arguments.has(mode) && other != others.end()) {
            throw config::Error("--" + mode + " cannot be used with --" + *other);
        }
    }
    if ((arguments.has("x") || arguments.has("y")) && !arguments.has("plot")) {
        throw config::Error("--x and --y need --plot");
    }
}

int execute_sweep(const Arguments& arguments) {
    const Words& command = arguments.operands();
    if (command.empty() ||
        (command.front() != "pair" && command.front() != "run" && command.front() != "launch")) {
        throw config::Error(
            "sweep repeats `pair`, `run` or `launch`, as in: hcasim sweep --vary size=2,64 pair -- "
            "ib_send_lat -s "
            "{size}");
    }
    refuse_sweep_clashes(arguments);
    std::vector<sweep::Axis> axes;
    for (const std::string& text : arguments.values("vary")) {
        axes.push_back(reading("--vary", [&] { return sweep::parse_axis(text); }));
    }
    const std::vector<sweep::Run> runs = sweep::expand(axes, command);
    FileClaims claims = claim_files_of_runs(arguments, runs);
    if (const auto path = arguments.value("save")) {
        claims.write(*path, "--save");
        return save_one_run(runs, *path);
    }
    if (const auto directory = arguments.value("print")) {
        std::string lines;
        for (const sweep::Run& run : runs) {
            lines += sweep::batch_command(host::own_program(), *directory, run) + '\n';
        }
        std::cout << lines;
        return 0;
    }
    return tabulate_sweep(arguments, axes, runs, claims);
}

}  // namespace

Subcommand sweep_subcommand() {
    Subcommand sweep;
    sweep.name = "sweep";
    sweep.summary = "repeat a run over a grid of values, to a CSV and a plot";
    sweep.forms = {"[options] --vary NAME=VALUES... pair|run [its options] -- CMD...",
                   "[options] --vary NAME=VALUES... launch [its options]"};
    sweep.description =
        "Does one run for each combination of values, on all cores, and prints a table of their\n"
        "figures: perftest's results, and lines such as 'name 12.5'. A NAME with a dot is a\n"
        "parameter of the profile; any other replaces {NAME} in the command. VALUES is a list\n"
        "such as true,false or a range such as 1..8, 0ns..400ns+100ns or 2..4096x2.";
    sweep.options = {
        {"vary", "NAME=VALUES", "an axis of the grid"},
        {"csv", "FILE", "write the table here, not to standard output"},
        {"plot", "FILE.svg", "draw it, with a line for each value of the other axes"},
        {"x", "COLUMN", "what runs across the plot (default the first axis)"},
        {"y", "COLUMN", "what the plot shows (default the first figure)"},
        {"jobs", "N", "runs at a time (default one for each core)"},
        {"print", "DIRECTORY", "only print a shell command for each run, which saves its result there"},
        {"merge", "DIRECTORY", "run nothing, and take the results that those commands saved"},
        {"save", "FILE", "do one run and save its result, as those commands do"},
    };
    sweep.operands = Operands::end_the_options;
    sweep.examples = {
        {"hcasim sweep --vary size=2..4096x2 --plot size.svg pair -- ib_send_lat -s {size}",
         "Plot latency against size"},
        {"hcasim sweep --vary pcie.generation=1..3 --vary pcie.lanes=4,8 pair -- ib_write_bw",
         "See what the PCIe slot allows"},
        {"hcasim sweep --vary n=1..64 --print results pair -- ib_write_bw -q {n} | parallel",
         "Let GNU parallel do the runs"},
    };
    sweep.execute = execute_sweep;
    return sweep;
}

}  // namespace hcasim::cli
