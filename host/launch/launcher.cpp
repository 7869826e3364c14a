#include "host/launch/launcher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/wait.h>

#include <sys/personality.h>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "host/cpu/core_costs.h"
#include "host/installation.h"
#include "host/messages.h"

namespace hcasim::host {
namespace {

namespace fs = std::filesystem;

constexpr const char* preload_file = "libhcasim-preload.so";

fs::path listable_library_directory(const RunSite& site) {
    fs::path directory = library_directory();
    if (!fs::exists(directory / preload_file)) {
        throw std::runtime_error(fmt::format("cannot find {}", (directory / preload_file).string()));
    }
    // These would split the lists in the environment.
    if (directory.string().find_first_of(" :;,") == std::string::npos) {
        return directory;
    }
    fs::create_directory_symlink(directory, fs::path(site.directory) / "lib");
    return fs::path(site.directory) / "lib";
}

void accept_invitation(const Invitation& invitation) {
    std::string preloads = invitation.preload;
    if (const char* others = std::getenv("LD_PRELOAD"); others != nullptr && *others != '\0') {
        preloads += std::string(":") + others;
    }
    setenv("LD_PRELOAD", preloads.c_str(), 1);
    setenv(protocol::run_variable, invitation.run.c_str(), 1);
    setenv("RDMAV_DRIVERS", invitation.drivers.c_str(), 1);
    unsetenv("SYSFS_PATH");
}

void exec(const Command& command) {
    std::vector<char*> arguments;
    for (const std::string& word : command) {
        arguments.push_back(const_cast<char*>(word.c_str()));
    }
    arguments.push_back(nullptr);
    execvp(arguments[0], arguments.data());
}

}  // namespace

Inheritance Inheritance::capture() {
    Inheritance inheritance;
    sigprocmask(SIG_BLOCK, nullptr, &inheritance.blocked);
    for (int signal = 1; signal < NSIG; ++signal) {
        struct sigaction action = {};
        if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN) {
            sigaddset(&inheritance.ignored, signal);
        }
    }
    getrlimit(RLIMIT_NOFILE, &inheritance.open_files);
    return inheritance;
}

void Inheritance::restore() const {
    for (int signal = 1; signal < NSIG; ++signal) {
        std::signal(signal, sigismember(&ignored, signal) == 1 ? SIG_IGN : SIG_DFL);
    }
    sigprocmask(SIG_SETMASK, &blocked, nullptr);
    setrlimit(RLIMIT_NOFILE, &open_files);
}

CannotRun::CannotRun(const std::string& program, int error)
    : std::runtime_error(fmt::format("cannot run '{}': {}", program, std::strerror(error))),
      status(error == ENOENT ? exit_not_found : exit_cannot_run) {}

Launcher::Launcher(const RunPlan& plan, const RunSite& site, const Inheritance& inheritance)
    : inheritance_(inheritance),
      counts_(!plan.real_clock && CoreCosts(plan.parameters).counts_instructions()) {
    const fs::path libraries = listable_library_directory(site);
    invitation_ = {site.nodes, site.socket_name, libraries / preload_file,
                   plan.stock_driver ? plan.parameters.device.family : (libraries / "libhcasim").string()};
    if (std::getenv("OMP_WAIT_POLICY") == nullptr) {
        // OpenMP's threads would each count down a long spin in wall time, one after the other.
        variables_.emplace_back("OMP_WAIT_POLICY", "passive");
    }
    // Open MPI names its files after the host, so runs would share them, and a stopped one leave them.
    for (const char* name : {"OMPI_MCA_orte_tmpdir_base", "PRTE_MCA_prte_tmpdir_base"}) {
        if (std::getenv(name) == nullptr) {
            variables_.emplace_back(name, site.directory);
        }
    }
    if (counts_ && std::getenv("PYTHONHASHSEED") == nullptr) {
        // Python would draw one, and its dictionaries then take other steps on each run.
        variables_.emplace_back("PYTHONHASHSEED", "0");
    }
    if (plan.duration) {
        // We can flush the C library's buffers when time is up, but not Python's.
        variables_.emplace_back("PYTHONUNBUFFERED", "1");
    }
}

pid_t Launcher::launch(const Command& command, int node, int output, int errors) const {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    const UniqueFd report(ends[0]);
    UniqueFd reporter(ends[1]);
    const pid_t pid = checked(fork(), "cannot start a process");
    if (pid == 0) {
        inheritance_.restore();
        if (counts_) {
            // A program that hashes or sorts pointers takes other steps at other addresses. A container may
            // refuse.
            personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
        }
        accept_invitation(invitation_);
        for (const auto& [name, value] : variables_) {
            setenv(name.c_str(), value.c_str(), 1);
        }
        setenv(protocol::node_variable, std::to_string(node).c_str(), 1);
        if (output >= 0) {
            dup2(output, STDOUT_FILENO);
        }
        if (errors >= 0) {
            dup2(errors, STDERR_FILENO);
        }
        exec(command);
        const int error = errno;
        _exit(write(reporter.get(), &error, sizeof error) < 0 ? exit_own_failure : exit_not_found);
    }
    reporter = UniqueFd();
    int error = 0;
    if (read(report.get(), &error, sizeof error) > 0) {
        waitpid(pid, nullptr, 0);
        throw CannotRun(command.front(), error);
    }
    return pid;
}

int exec_on_node(int node, const Command& command, const std::string& fabric_name) {
    if (const char* run = std::getenv(protocol::run_variable); run == nullptr || *run == '\0') {
        const Invitation invitation = fetch_invitation(fabric_name);
        if (node >= invitation.nodes) {
            throw std::runtime_error(
                fmt::format("there is no node {}: the fabric has nodes 0 to {} (see `hcasim up --nodes`)",
                            node, invitation.nodes - 1));
        }
        accept_invitation(invitation);
    }
    setenv(protocol::node_variable, std::to_string(node).c_str(), 1);
    exec(command);
    const CannotRun failure(command.front(), errno);
    say(failure.what());
    return failure.status;
}

}  // namespace hcasim::host
