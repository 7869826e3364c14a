#include "cli/subcommand.h"
#include "runtime/run.h"

namespace hcasim::cli {
namespace {

int execute_node(const Arguments& arguments) {
    const Words& operands = arguments.operands();
    const std::ptrdiff_t command_start = operands.size() > 1 && operands[1] == "--" ? 2 : 1;
    if (static_cast<std::ptrdiff_t>(operands.size()) <= command_start) {
        throw config::Error("node needs a number and a command, as in: hcasim node 1 -- ibv_devinfo");
    }
    const int node = reading("node", [&] { return parse_bounded(operands[0], 0, runtime::max_nodes - 1); });
    return runtime::exec_on_node(node, {operands.begin() + command_start, operands.end()});
}

}  // namespace

Subcommand node_subcommand() {
    Subcommand node;
    node.name = "node";
    node.summary = "inside a run, run a command on another node";
    node.forms = {"N -- CMD..."};
    node.description = "Inside `hcasim run`, runs CMD and its children on node N. Nodes count from 0.";
    node.operands = Operands::end_the_options;
    node.examples = {
        {"hcasim run --nodes 3 -- hcasim node 2 -- ibv_devices", "Look at the adapter of the third node"},
    };
    node.execute = execute_node;
    return node;
}

}  // namespace hcasim::cli
