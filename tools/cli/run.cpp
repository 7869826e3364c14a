#include "tools/cli/fabric_options.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

int execute_run(const Arguments& arguments) {
    host::RunPlan plan = fabric_plan(arguments);
    plan.command = arguments.operands();
    if (plan.command.empty()) {
        throw config::Error("run needs a command, as in: hcasim run -- ibv_devinfo");
    }
    return host::run(plan);
}

}  // namespace

Subcommand run_subcommand() {
    Subcommand run;
    run.name = "run";
    run.summary = "run a command on a fresh fabric";
    run.forms = {"[options] -- CMD..."};
    run.description =
        "Starts a fresh fabric, runs CMD and its children on node 0, and exits as CMD does.\n"
        "`hcasim node` puts a child on another node.";
    run.options = fabric_options();
    run.operands = Operands::end_the_options;
    run.examples = {
        {"hcasim run -- ibv_devinfo", "Look at the adapter"},
        {"hcasim run --expect-traffic -- ctest", "Run a test suite, and fail if it never used the adapter"},
        {"hcasim run --nodes 4 --trace job.pftrace -- ./job.sh", "Trace a script that uses four nodes"},
    };
    run.execute = execute_run;
    return run;
}

}  // namespace hcasim::cli
