#include "command_line.h"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>
#include <stdexcept>

namespace scenario {
namespace {

constexpr int exit_usage = 2;

struct KnownOption {
    option form;
    const char* help;
};

constexpr std::array<KnownOption, 9> known_options{{
    {{"device", required_argument, nullptr, 'd'},
     "  --device NAME   use this device; repeat it for several (default: those with an active port)\n"},
    {{"gid-index", required_argument, nullptr, 'g'},
     "  --gid-index N   on RoCE, use this GID (default: RoCE v2 with an IPv4 address, if there is one)\n"},
    {{"port", required_argument, nullptr, 'p'}, "  --port N        meet on this TCP port (default 18515)\n"},
    {{"rsh", required_argument, nullptr, 'r'},
     "  --rsh COMMAND   start programs on the other hosts with this (default ssh)\n"},
    {{"point", required_argument, nullptr, 't'},
     "  --point FLOW    measure this flow, and not the usual ones; repeat it for several\n"},
    {{"scale", required_argument, nullptr, 's'},
     "  --scale X       repeat everything X times as often; on hardware, try 500\n"},
    {{"json", no_argument, nullptr, 'j'}, "  --json          print JSON instead of a table\n"},
    {{"worker", no_argument, nullptr, 'w'}, ""},
    {{"help", no_argument, nullptr, 'h'}, ""},
}};

bool takes(const Command& command, const KnownOption& known) {
    return known.form.val == 'h' ||
           std::count(command.options.begin(), command.options.end(), known.form.name) > 0;
}

std::string help_of(const Command& command) {
    std::string help = "usage: " + command.name + command.synopsis;
    for (const KnownOption& known : known_options) {
        help += takes(command, known) ? known.help : "";
    }
    return help;
}

double number_within(const char* name, const char* text, double lowest, double highest) {
    char* end = nullptr;
    const double value = std::strtod(text, &end);
    if (end != text && *end == '\0' && value >= lowest && value <= highest) {
        return value;
    }
    throw std::invalid_argument(std::string(name) + ": '" + text + "' is not a number from " +
                                rounded(lowest) + " to " + rounded(highest));
}

// Returns nothing if the user wants help.
std::optional<Options> parse_options(int argc, char** argv, const Command& command) {
    std::vector<option> forms;
    for (const KnownOption& known : known_options) {
        if (takes(command, known)) {
            forms.push_back(known.form);
        }
    }
    forms.push_back({});
    Options options = command.defaults;
    for (int letter = 0; (letter = getopt_long(argc, argv, "h", forms.data(), nullptr)) != -1;) {
        switch (letter) {
            case 'd':
                options.devices.emplace_back(optarg);
                break;
            case 'g':
                options.gid_index = static_cast<int>(number_within("--gid-index", optarg, 0, 255));
                break;
            case 'p':
                options.port = static_cast<int>(number_within("--port", optarg, 1, 65535));
                break;
            case 's':
                options.scale = number_within("--scale", optarg, 0.01, 10000);
                break;
            case 'j':
                options.json = true;
                break;
            case 'r':
                options.rsh = optarg;
                break;
            case 't':
                options.points.emplace_back(optarg);
                break;
            case 'w':
                options.is_worker = true;
                break;
            case 'h':
                return std::nullopt;
            default:
                throw std::invalid_argument("--help lists the options");
        }
    }
    options.hosts.assign(argv + optind, argv + argc);
    return options;
}

// Only for the heading: a simulated table must never pass for a measured one.
bool says_it_is_simulated(const std::string& device) {
    std::string board;
    std::ifstream("/sys/class/infiniband/" + device + "/board_id") >> board;
    return board.find("SIMULATED") != std::string::npos;
}

}  // namespace

void print(const std::string& text) {
    if (!(std::cout << text << std::flush)) {
        throw std::runtime_error("cannot write to standard output");
    }
}

void print_report(const Options& options, const Story& story, const std::function<void(Report&)>& fill) {
    Report report;
    report.device = options.devices.front();
    report.simulated = says_it_is_simulated(report.device);
    // `hcasim scenario` sets it.
    if (const char* keys = std::getenv("HCASIM_FITTED_PARAMETERS"); keys != nullptr && report.simulated) {
        std::istringstream words(keys);
        report.fitted_parameters.emplace(std::istream_iterator<std::string>(words),
                                         std::istream_iterator<std::string>());
    }
    fill(report);
    print(options.json ? report.json(story) : report.table(story));
}

int run_command(int argc, char** argv, const Command& command,
                const std::function<void(const Options&)>& body) {
    try {
        std::optional<Options> options = parse_options(argc, argv, command);
        if (!options) {
            print(help_of(command));
            return EXIT_SUCCESS;
        }
        if (options->devices.empty()) {
            options->devices = active_devices();
        }
        if (options->devices.empty()) {
            throw std::runtime_error("no RDMA device has an active port");
        }
        body(*options);
        return EXIT_SUCCESS;
    } catch (const std::invalid_argument& mistake) {
        std::cerr << command.name << ": " << mistake.what() << '\n';
        return exit_usage;
    } catch (const std::exception& failure) {
        std::cerr << command.name << ": " << failure.what() << '\n';
        return EXIT_FAILURE;
    }
}

}  // namespace scenario
