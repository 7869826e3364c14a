#include <getopt.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include "session.h"

namespace scenario {
namespace {

constexpr int exit_usage = 2;
constexpr const char* usage = R"( [options] [SERVER]

Start it without SERVER on one host, and then with that host's address on the other.

  --device NAME   use this device; repeat it for several (default: those with an active port)
  --gid-index N   on RoCE, use this GID (default: RoCE v2 with an IPv4 address, if there is one)
  --port N        meet on this TCP port (default 18515)
  --scale X       repeat everything X times as often; on hardware, try 500
  --json          print JSON instead of a table
)";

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
std::optional<Options> parse_options(int argc, char** argv) {
    static const std::array<option, 7> known{{{"device", required_argument, nullptr, 'd'},
                                              {"gid-index", required_argument, nullptr, 'g'},
                                              {"port", required_argument, nullptr, 'p'},
                                              {"scale", required_argument, nullptr, 's'},
                                              {"json", no_argument, nullptr, 'j'},
                                              {"help", no_argument, nullptr, 'h'},
                                              {}}};
    Options options;
    for (int letter = 0; (letter = getopt_long(argc, argv, "h", known.data(), nullptr)) != -1;) {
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
            case 'h':
                return std::nullopt;
            default:
                throw std::invalid_argument("--help lists the options");
        }
    }
    if (argc - optind > 1) {
        throw std::invalid_argument("give at most one server");
    }
    options.server = optind < argc ? argv[optind] : "";
    return options;
}

// Only for the heading: a simulated table must never pass for a measured one.
bool says_it_is_simulated(const std::string& device) {
    std::string board;
    std::ifstream("/sys/class/infiniband/" + device + "/board_id") >> board;
    return board.find("SIMULATED") != std::string::npos;
}

void run_either_side(Options options, const Story& story, void (*run_variants)(const Session&, Report&)) {
    if (options.devices.empty()) {
        options.devices = active_devices();
    }
    if (options.devices.empty()) {
        throw std::runtime_error("no RDMA device has an active port");
    }
    if (options.server.empty()) {
        return serve_as_target(options);
    }
    const Session session(options);
    Report report;
    report.device = options.devices.front();
    report.simulated = says_it_is_simulated(report.device);
    run_variants(session, report);
    session.finish();
    if (!(std::cout << (options.json ? report.json(story) : report.table(story)) << std::flush)) {
        throw std::runtime_error("cannot write to standard output");
    }
}

}  // namespace

int run_scenario(int argc, char** argv, const Story& story, void (*run_variants)(const Session&, Report&)) {
    try {
        if (const auto options = parse_options(argc, argv)) {
            run_either_side(*options, story, run_variants);
        } else {
            std::cout << "usage: " << story.name << usage;
        }
        return EXIT_SUCCESS;
    } catch (const std::invalid_argument& mistake) {
        std::cerr << story.name << ": " << mistake.what() << '\n';
        return exit_usage;
    } catch (const std::exception& failure) {
        std::cerr << story.name << ": " << failure.what() << '\n';
        return EXIT_FAILURE;
    }
}

}  // namespace scenario
