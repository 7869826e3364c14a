// A run has two processes of ours: the simulator, and its parent, which only guards it. Whichever of them is
// killed, the other ends the programs and removes the files.
#include "host/launch/run.h"

#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>

#include "host/kernel/process/task_status.h"
#include "host/launch/limits.h"
#include "host/launch/simulation.h"
#include "host/messages.h"
#include "host/unique_fd.h"

namespace hcasim::host {
namespace {

constexpr std::array<int, 4> stop_signals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

// One that is meant for the programs may be sent to their whole process group, which we share.
void ignore_stray_signals() {
    for (const int signal :
         {SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2, SIGALRM, SIGVTALRM, SIGPROF, SIGIO, SIGPWR}) {
        std::signal(signal, SIG_IGN);
    }
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) {
        std::signal(signal, SIG_IGN);
    }
}

std::string make_directory() {
    // Its path goes into fields of fixed size, and into lists in the environment.
    const char* wanted = std::getenv("TMPDIR");
    const std::string_view parent = wanted != nullptr ? wanted : "";
    const bool is_usable = !parent.empty() && parent[0] == '/' && parent.size() < 200 &&
                           parent.find_first_of(" :;,") == std::string::npos;
    std::string path = fmt::format("{}/hcasim-XXXXXX", is_usable ? parent : "/tmp");
    checked(mkdtemp(path.data()) == nullptr ? -1 : 0,
            fmt::format("cannot make the directory {}", path).c_str());
    // Programs may change their user.
    std::filesystem::permissions(path, std::filesystem::perms(0755));
    return path;
}

// We are the reaper of all our descendants, so each death hands us the next generation.
void clean_up(const std::string& directory) {
    while (waitpid(-1, nullptr, WNOHANG) >= 0) {
        const std::vector<pid_t> children = own_children();
        for (const pid_t child : children) {
            if (kill(child, SIGKILL) != 0) {
                say(fmt::format("cannot end process {}, which belongs to another user", child));
                prctl(PR_SET_CHILD_SUBREAPER, 0);
                std::error_code ignored;
                std::filesystem::remove_all(directory, ignored);
                return;
            }
        }
        for (const pid_t child : children) {
            waitpid(child, nullptr, 0);
        }
    }
    std::error_code ignored;
    std::filesystem::remove_all(directory, ignored);
}

[[noreturn]] void be_simulator(const RunPlan& plan, const std::string& directory,
                               const Inheritance& inheritance, pid_t guardian) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    // Each process of the run, and each of its event files, costs us descriptors.
    const rlimit most{inheritance.open_files.rlim_max, inheritance.open_files.rlim_max};
    setrlimit(RLIMIT_NOFILE, &most);

    int status = exit_own_failure;
    try {
        // Cleaning up needs these, even if the run has used up all others.
        const std::array<UniqueFd, 2> spare = {UniqueFd(eventfd(0, EFD_CLOEXEC)),
                                               UniqueFd(eventfd(0, EFD_CLOEXEC))};
        status = getppid() == guardian ? simulate(plan, directory, inheritance) : status;
    } catch (const std::exception& failure) {
        say(explain_failure(failure));
    }
    if (getppid() != guardian) {
        say("the run was killed, so its programs are being ended");
    }
    clean_up(directory);
    std::fflush(nullptr);
    _exit(status);
}

int guard(pid_t simulator, const sigset_t& awaited) {
    int status = 0;
    while (waitpid(simulator, &status, WNOHANG) == 0) {
        const int signal = sigwaitinfo(&awaited, nullptr);
        if (signal > 0 && signal != SIGCHLD) {
            kill(simulator, signal);
        }
    }
    if (WIFSIGNALED(status)) {
        say(fmt::format("the simulator was killed by {}, so its programs are being ended",
                        signal_name(WTERMSIG(status))));
        return exit_own_failure;
    }
    return WEXITSTATUS(status);
}

}  // namespace

int run(const RunPlan& plan) {
    if (const char* outer = std::getenv(protocol::run_variable); outer != nullptr && *outer != '\0') {
        say("this is already inside a run; use `hcasim node N -- CMD` to reach its other nodes");
        return exit_own_failure;
    }
    const Inheritance inheritance = Inheritance::capture();
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (const int signal : stop_signals) {
        sigaddset(&awaited, signal);
    }
    std::signal(SIGCHLD, SIG_DFL);
    ignore_stray_signals();
    sigprocmask(SIG_BLOCK, &awaited, nullptr);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    int status = exit_own_failure;
    std::string directory;
    try {
        directory = make_directory();
        std::fflush(nullptr);
        const pid_t guardian = getpid();
        const pid_t simulator = checked(fork(), "cannot start the simulator");
        if (simulator == 0) {
            be_simulator(plan, directory, inheritance, guardian);
        }
        status = guard(simulator, awaited);
    } catch (const std::exception& failure) {
        say(explain_failure(failure));
    }
    clean_up(directory);
    return status;
}

}  // namespace hcasim::host
