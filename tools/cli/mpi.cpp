// An MPI library starts its daemons through `hcasim rsh`, so it sees separate hosts, as on a cluster.
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

#include "host/kernel/identity.h"
#include "model/config/text.h"
#include "tools/cli/fabric_options.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

using MpiSetting = std::pair<const char*, std::string>;

// Open MPI splits it at spaces and colons, which this path to ourselves never has.
std::string remote_shell_command() {
    return fmt::format("/proc/{}/exe rsh", getpid());
}

// MPICH takes a program without arguments. This one lies in memory for as long as we live.
std::string remote_shell_program() {
    const std::string script = fmt::format("#!/bin/sh\nexec {} \"$@\"\n", remote_shell_command());
    const int file = memfd_create("hcasim-rsh", MFD_CLOEXEC);
    if (file < 0 || write(file, script.data(), script.size()) != static_cast<ssize_t>(script.size())) {
        throw std::system_error(errno, std::generic_category(), "cannot make the remote shell for mpirun");
    }
    return fmt::format("/proc/{}/fd/{}", getpid(), file);
}

// They are passed as variables, which the user's own variables and mpirun's options both override. Each
// library ignores those of the others.
std::vector<MpiSetting> mpi_settings(const config::Parameters& parameters) {
    return {
        // Open MPI 4, Open MPI 5 and MPICH.
        {"OMPI_MCA_plm_rsh_agent", remote_shell_command()},
        {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
        {"PRTE_MCA_plm_ssh_agent", remote_shell_command()},
        {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
        {"HYDRA_LAUNCHER", "rsh"},
        {"HYDRA_LAUNCHER_EXEC", remote_shell_program()},
        // MPICH would copy mpirun's variables to each rank, and so the one that names its node. Ranks inherit
        // the others anyway.
        {"HYDRA_ENV", "none"},
        // Leave nothing to fall back on: TCP would work, and never touch the adapter.
        {"OMPI_MCA_pml", "ucx"},
        {"OMPI_MCA_osc", "ucx"},
        {"OMPI_MCA_btl", "self"},
        {"MPIR_CVAR_NOLOCAL", "1"},
        {"UCX_TLS", parameters.device.family == "mlx5" ? "rc_mlx5,ud_mlx5,self" : "rc_verbs,ud_verbs,self"},
        {"FI_PROVIDER", "verbs;ofi_rxm"},
        // The nodes' cores are simulated, and a container's root has no other user to be.
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
        {"HWLOC_COMPONENTS", "-x86"},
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
    for (const auto& [name, value] : mpi_settings(plan.parameters)) {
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
    mpi.summary = "run an MPI program, with one rank on each node";
    mpi.forms = {"[options] -- [MPIRUN-OPTIONS] PROGRAM..."};
    mpi.description =
        "Starts a fresh fabric, and on it the mpirun of Open MPI or MPICH, with one rank on each node.\n"
        "The ranks talk through UCX or libfabric over the adapter, and have no other transport.";
    mpi.options = fabric_options();
    mpi.operands = Operands::end_the_options;
    mpi.examples = {
        {"hcasim mpi --nodes 4 -- ./allreduce", "Run four ranks on four nodes"},
        {"hcasim mpi --trace job.pftrace -- -x UCX_RNDV_THRESH=1024 ./pingpong", "Pass an option to mpirun"},
    };
    mpi.execute = execute_mpi;
    return mpi;
}

}  // namespace hcasim::cli
