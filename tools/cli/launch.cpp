#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "model/config/text.h"
#include "tools/cli/fabric_options.h"
#include "tools/cli/shell_command.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

// Such as "0,2-5".
std::vector<int> parse_nodes(const std::string& text) {
    std::vector<int> nodes;
    for (const std::string& item : config::split(text, ',')) {
        const std::size_t dash = item.find('-');
        const int first = parse_bounded(item.substr(0, dash), 0, host::max_nodes - 1);
        const int last = dash == std::string::npos
                             ? first
                             : parse_bounded(item.substr(dash + 1), first, host::max_nodes - 1);
        for (int node = first; node <= last; ++node) {
            nodes.push_back(node);
        }
    }
    if (nodes.empty() || std::set<int>(nodes.begin(), nodes.end()).size() != nodes.size()) {
        throw config::Error("name each node once, as in 0, 1-8 or 1,3,5");
    }
    return nodes;
}

std::vector<host::CommandGroup> chosen_groups(const Arguments& arguments) {
    const Words words = arguments.values("on");
    if (!arguments.operands().empty()) {
        throw config::Error(config::quote(arguments.operands().front()) +
                            " is left over: give each command after --on NODES, in quotes");
    }
    if (words.empty()) {
        throw config::Error(
            "launch needs commands, as in: hcasim launch --on 0 ./server --on 1-4 './client {server}'");
    }
    const bool took_offer = takes_offered_port(words[1]);
    std::vector<host::CommandGroup> groups;
    for (std::size_t index = 0; index < words.size(); index += 2) {
        const std::string option = "--on " + config::quote(words[index]);
        const std::string& script = words[index + 1];
        if (config::trim(script).empty()) {
            throw config::Error(option + " has an empty command");
        }
        groups.push_back({reading(option, [&] { return parse_nodes(words[index]); }),
                          [script, took_offer](int node, const std::string& address, int port) {
                              return shell_command(
                                  boost::replace_all_copy(script, "{node}", std::to_string(node)), address,
                                  took_offer ? offered_port : port);
                          }});
    }
    return groups;
}

int execute_launch(const Arguments& arguments) {
    const std::vector<host::CommandGroup> groups = chosen_groups(arguments);
    int highest = 0;
    for (const host::CommandGroup& group : groups) {
        highest = std::max(highest, *std::max_element(group.nodes.begin(), group.nodes.end()));
    }
    host::RunPlan plan = fabric_plan(arguments, highest + 1);
    if (plan.nodes <= highest) {
        throw config::Error("--nodes: --on names node " + std::to_string(highest) +
                            ", and nodes count from 0");
    }
    plan.groups = groups;
    plan.prefixes_output = arguments.has("prefix");
    return host::run(plan);
}

}  // namespace

Subcommand launch_subcommand() {
    Subcommand launch;
    launch.name = "launch";
    launch.summary = "start servers and clients on many nodes";
    launch.forms = {"[options] --on NODES 'CMD' [--on NODES 'CMD']..."};
    launch.description =
        "Runs each CMD with /bin/sh, once on each of its NODES, such as 0, 1-8 or 1,3,5. Each --on\n"
        "starts when those before it listen, wait or have ended. The fabric has as many nodes as\n"
        "are named. The run fails with the status of the first command to fail. Servers that are\n"
        "still waiting when the other commands have ended are stopped.\n\n"
        "In CMD, {node} is the node's number, {server} the address of the first node named, and\n"
        "{port} the port on which that listens; the first CMD may use {port} to be given one.";
    launch.options = {
        {"on", "NODES 'CMD'", "run a shell command on each of these nodes"},
        {"prefix", "", "put the node's name before each line of output"},
    };
    for (Option& option : fabric_options()) {
        option.help =
            option.name == "nodes" ? "machines in the fabric (default as many as --on needs)" : option.help;
        launch.options.push_back(option);
    }
    launch.examples = {
        {"hcasim launch --on 0 './server' --on 1-8 './client {node} {server}'",
         "Run a server and eight clients"},
        {"hcasim launch --prefix --on 0-3 ibv_devices", "Look at four nodes, and tell their output apart"},
    };
    launch.execute = execute_launch;
    return launch;
}

}  // namespace hcasim::cli
