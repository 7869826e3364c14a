// Open MPI starts its daemons through `hcasim rsh`, so it sees separate hosts, as on a cluster.
#include <unistd.h>

#include "host/kernel/identity.h"
#include "model/config/text.h"
#include "tools/cli/fabric_options.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

using MpiSetting = std::pair<const char*, std::string>;

// They are passed as variables, which the user's own variables and mpirun's options both override.
std::vector<MpiSetting> open_mpi_settings() {
    return {
        // The list is split at spaces and colons, which this path to ourselves never has.
        {"OMPI_MCA_plm_rsh_agent", "/proc/" + std::to_string(getpid()) + "/exe rsh"},
        {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
        // Leave nothing to fall back on: TCP would work, and never touch the adapter.
        {"OMPI_MCA_pml", "ucx"},
        {"OMPI_MCA_osc", "ucx"},
        {"OMPI_MCA_btl", "self"},
        {"UCX_TLS", "rc_verbs,ud_verbs,self"},
        // The nodes' cores are simulated, and a container's root has no other user to be.
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
    };
}

int execute_mpi(const Arguments& arguments) {
    host::RunPlan plan = fabric_plan(arguments);
    const Words& operands = arguments.operands();
    if (operands.empty()) {
        throw config::Error("mpi needs a program, as in: hcasim mpi --nodes 4 -- ./allreduce");
    }
    config::Names hosts;
    for (int node = 0; node < plan.nodes; ++node) {
        hosts.push_back(host::host_name(plan.parameters, node));
    }
    for (const auto& [name, value] : open_mpi_settings()) {
        setenv(name, value.c_str(), 0);
    }
    plan.command = {"mpirun", "--host", config::join(hosts, ",")};
    plan.command.insert(plan.command.end(), operands.begin(), operands.end());
    return host::run(plan);
}

}  // namespace

Subcommand mpi_subcommand() {
    Subcommand mpi;
    mpi.name = "mpi";
    mpi.summary = "run an Open MPI program, with one rank on each node";
    mpi.forms = {"[options] -- [MPIRUN-OPTIONS] PROGRAM..."};
    mpi.description =
        "Starts a fresh fabric, and Open MPI's mpirun on it with one rank on each node. The ranks\n"
        "talk through UCX over the adapter, and have no other transport to fall back on.";
    mpi.options = fabric_options();
    mpi.operands = Operands::end_the_options;
    mpi.examples = {
        {"hcasim mpi --nodes 4 -- ./allreduce", "Run four ranks on four nodes"},
        {"hcasim mpi --trace job.json -- -x UCX_RNDV_THRESH=1024 ./pingpong", "Pass an option to mpirun"},
    };
    mpi.execute = execute_mpi;
    return mpi;
}

}  // namespace hcasim::cli
