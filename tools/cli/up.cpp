#include "tools/cli/fabric_name.h"
#include "tools/cli/fabric_options.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

int execute_up(const Arguments& arguments) {
    if (!arguments.operands().empty()) {
        throw config::Error("up takes no command: start '" + arguments.operands().front() +
                            "' in another terminal, with `hcasim node N -- CMD`");
    }
    host::RunPlan plan = fabric_plan(arguments);
    const std::string name = chosen_fabric_name(arguments, "name");
    plan.fabric_name = name.empty() ? "default" : name;
    return host::run(plan);
}

}  // namespace

Subcommand up_subcommand() {
    Subcommand up;
    up.name = "up";
    up.summary = "keep a fabric up, for work in several terminals";
    up.forms = {"[options]"};
    up.description =
        "Starts a fabric that runs until Ctrl-C, which also completes its traces. In other\n"
        "terminals, `hcasim node N -- CMD` runs CMD on it. The nodes are called node0, node1, ...\n\n"
        "Simulated time never runs ahead of the wall clock here, so a server waits for its\n"
        "client as long as it would on hardware. It stands still while a debugger holds a program.";
    up.options = fabric_options();
    up.options.push_back(
        {"name", "NAME", "tells several fabrics apart (default $HCASIM_FABRIC, or 'default')"});
    up.operands = Operands::end_the_options;
    up.examples = {
        {"hcasim up", "Keep a fabric for `hcasim node N -- CMD` in other terminals"},
        {"hcasim up --name four --nodes 4 --trace fabric.json",
         "Keep a second one, and trace all that it does"},
    };
    up.execute = execute_up;
    return up;
}

}  // namespace hcasim::cli
