#include "tools/cli/dispatch.h"

#include <algorithm>
#include <iostream>

#include "host/launch/run.h"
#include "model/config/text.h"
#include "tools/cli/help.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

const std::vector<Subcommand>& subcommands() {
    static const std::vector<Subcommand> table = {
        pair_subcommand(),     run_subcommand(),       launch_subcommand(),  up_subcommand(),
        mpi_subcommand(),      node_subcommand(),      rsh_subcommand(),     explain_subcommand(),
        scenario_subcommand(), lab_subcommand(),       profile_subcommand(), sweep_subcommand(),
        validate_subcommand(), calibrate_subcommand(),
    };
    return table;
}

const Subcommand& find_subcommand(const std::string& name) {
    config::Names names;
    for (const Subcommand& subcommand : subcommands()) {
        if (names.emplace_back(subcommand.name) == name) {
            return subcommand;
        }
    }
    throw config::Error(config::unknown_name("subcommand", name, names));
}

[[noreturn]] void refuse_leading_option(const std::string& word) {
    const std::string name = word.substr(0, word.find('='));
    for (const Subcommand& subcommand : subcommands()) {
        if (std::any_of(subcommand.options.begin(), subcommand.options.end(),
                        [&](const Option& option) { return "--" + option.name == name; })) {
            throw config::Error("options follow the subcommand, as in: hcasim " + subcommand.name + " " +
                                word + " ...");
        }
    }
    throw config::Error(config::unknown_name("option", name, {"--help", "--version"}));
}

int dispatch_or_throw(const Words& command_line) {
    if (command_line.size() < 2) {
        std::cerr << "hcasim: a subcommand is missing\n\n" << overview_page(subcommands());
        return host::exit_own_failure;
    }
    const std::string& first = command_line[1];
    if (first == "--version") {
        std::cout << "hcasim " HCASIM_VERSION "\n";
        return 0;
    }
    if (first == "--help" || first == "-h" || first == "help") {
        std::cout << (command_line.size() > 2 ? help_page(find_subcommand(command_line[2]))
                                              : overview_page(subcommands()));
        return 0;
    }
    if (first.rfind('-', 0) == 0) {
        refuse_leading_option(first);
    }
    const Subcommand& subcommand = find_subcommand(first);
    const Arguments arguments(command_line, subcommand.options, subcommand.operands);
    if (arguments.has("help")) {
        std::cout << help_page(subcommand);
        return 0;
    }
    return subcommand.execute(arguments);
}

}  // namespace

int dispatch(const Words& command_line) {
    try {
        const int status = dispatch_or_throw(command_line);
        if (!std::cout.flush()) {
            throw std::runtime_error("cannot write to standard output");
        }
        return status;
    } catch (const std::exception& failure) {
        std::cerr << "hcasim: " << failure.what() << '\n';
        return host::exit_own_failure;
    }
}

}  // namespace hcasim::cli
