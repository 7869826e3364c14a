#include <cstdlib>

#include <fstream>
#include <sstream>

#include "host/launch/run.h"
#include "host/protocol/protocol.h"
#include "model/config/text.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

// Inside a run, /etc/hosts begins with the nodes, in order, and an empty line ends them.
int node_called(const std::string& host) {
    std::ifstream hosts("/etc/hosts");
    int node = 0;
    for (std::string line; std::getline(hosts, line) && !line.empty(); ++node) {
        std::istringstream words(config::lowercase(line));
        for (std::string word; words >> word;) {
            if (word == config::lowercase(host)) {
                return node;
            }
        }
    }
    throw config::Error("rsh: no node of this run is called '" + host + "'");
}

int execute_rsh(const Arguments& arguments) {
    const Words& operands = arguments.operands();
    const char* run = std::getenv(protocol::run_variable);
    if (operands.size() < 2 || run == nullptr || *run == '\0') {
        throw config::Error(
            "rsh needs a run, a host and a command, as in: hcasim run -- hcasim rsh node1 hostname");
    }
    return host::exec_on_node(node_called(operands[0]),
                              {"/bin/sh", "-c", config::join({operands.begin() + 1, operands.end()}, " ")},
                              "");
}

}  // namespace

Subcommand rsh_subcommand() {
    Subcommand rsh;
    rsh.name = "rsh";
    rsh.summary = "inside a run, stand in for ssh";
    rsh.forms = {"HOST CMD..."};
    rsh.description =
        "Inside `hcasim run`, has /bin/sh run CMD on the node whose name or address is HOST.\n"
        "Give it to a launcher that would use ssh, through which programs escape the simulation.";
    rsh.operands = Operands::end_the_options;
    rsh.examples = {{"hcasim run -- hcasim rsh node1 hostname", "Run a command on the node called node1"}};
    rsh.execute = execute_rsh;
    return rsh;
}

}  // namespace hcasim::cli
