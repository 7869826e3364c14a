#include "host/launch/run.h"
#include "tools/cli/fabric_name.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

int execute_node(const Arguments& arguments) {
    const Words& operands = arguments.operands();
    const std::ptrdiff_t command_start = operands.size() > 1 && operands[1] == "--" ? 2 : 1;
    if (static_cast<std::ptrdiff_t>(operands.size()) <= command_start) {
        throw config::Error("node needs a number and a command, as in: hcasim node 1 -- ibv_devinfo");
    }
    const int node = reading("node", [&] { return parse_bounded(operands[0], 0, host::max_nodes - 1); });
    return host::exec_on_node(node, {operands.begin() + command_start, operands.end()},
                              chosen_fabric_name(arguments, "fabric"));
}

}  // namespace

Subcommand node_subcommand() {
    Subcommand node;
    node.name = "node";
    node.summary = "run a command on a node, inside a run or beside `hcasim up`";
    node.forms = {"[options] N -- CMD..."};
    node.description =
        "Runs CMD and its children on node N, counting from 0, and exits as CMD does. Inside a run\n"
        "that is a node of the run. Elsewhere it is a node of the fabric that `hcasim up` keeps.";
    node.options = {{"fabric", "NAME", "outside a run, which of several to join (default $HCASIM_FABRIC)"}};
    node.operands = Operands::end_the_options;
    node.examples = {
        {"hcasim run --nodes 3 -- hcasim node 2 -- ibv_devices", "Look at the adapter of the third node"},
        {"hcasim node 1 -- ib_send_lat node0", "Beside `hcasim up`, be the client of a server on node 0"},
        {"gdb -ex 'set exec-wrapper hcasim node 0 --' ./server", "Debug a program on that fabric"},
    };
    node.execute = execute_node;
    return node;
}

}  // namespace hcasim::cli
