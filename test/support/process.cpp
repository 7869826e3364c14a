#include "test/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ostream>
#include <system_error>
#include <thread>

namespace hcasim::test {
namespace {

constexpr std::chrono::milliseconds glance_interval{2};
constexpr int status_after_signal = 128;

// env sets the directory and the variables, and then becomes the program.
Command through_env(const Command& command, const RunOptions& options) {
    const char* const path = std::getenv("PATH");
    Command words = {"/usr/bin/env", "-C", options.directory.empty() ? "." : options.directory,
                     std::string("PATH=" HCASIM_BIN_DIR ":") + (path != nullptr ? path : "/usr/bin:/bin")};
    words.insert(words.end(), options.environment.begin(), options.environment.end());
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

pid_t spawn_in_own_group(Command words, const TemporaryDirectory& streams) {
    std::vector<char*> argv;
    for (std::string& word : words) {
        argv.push_back(word.data());
    }
    argv.push_back(nullptr);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, streams.file("in").c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, streams.write("out", "").c_str(),
                                     O_WRONLY | O_APPEND, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, streams.write("err", "").c_str(),
                                     O_WRONLY | O_APPEND, 0);

    // A test that was started in the background inherits an ignored SIGINT.
    sigset_t all_signals;
    sigfillset(&all_signals);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all_signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

    pid_t pid = -1;
    const int failure = posix_spawn(&pid, argv[0], &files, &attributes, argv.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (failure != 0) {
        throw std::system_error(failure, std::generic_category(), "cannot start " + words[0]);
    }
    return pid;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
    return stream << "status " << outcome.status << (outcome.timed_out ? " (timed out)" : "")
                  << "\n--- stdout\n"
                  << outcome.out << "--- stderr\n"
                  << outcome.err;
}

Process::Process(const Command& command, const RunOptions& options)
    : deadline_(std::chrono::steady_clock::now() + options.time_limit) {
    streams_.write("in", options.input);
    pid_ = spawn_in_own_group(through_env(command, options), streams_);
}

Process::~Process() {
    signal_group(SIGKILL);
    if (!reaped_) {
        waitpid(pid_, nullptr, 0);
    }
}

void Process::signal(int number) const {
    kill(pid_, number);
}

void Process::signal_group(int number) const {
    kill(-pid_, number);
}

bool Process::has_ended() const {
    siginfo_t child{};
    return waitid(P_PID, static_cast<id_t>(pid_), &child, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           child.si_pid != 0;
}

bool Process::wait_for_output(const std::string& text) const {
    while (true) {
        const bool last_look = has_ended() || is_overdue();
        const bool found = (streams_.read("out") + streams_.read("err")).find(text) != std::string::npos;
        if (found || last_look) {
            return found;
        }
        std::this_thread::sleep_for(glance_interval);
    }
}

Outcome Process::wait() {
    while (!has_ended() && !is_overdue()) {
        std::this_thread::sleep_for(glance_interval);
    }
    Outcome outcome;
    outcome.timed_out = !has_ended();
    if (outcome.timed_out) {
        signal_group(SIGKILL);
    }
    int status = 0;
    rusage usage{};
    if (wait4(pid_, &status, 0, &usage) != pid_) {
        throw std::system_error(errno, std::generic_category(), "cannot wait for the program");
    }
    reaped_ = true;
    outcome.status = WIFSIGNALED(status) ? status_after_signal + WTERMSIG(status) : WEXITSTATUS(status);
    outcome.out = streams_.read("out");
    outcome.err = streams_.read("err");
    outcome.peak_memory_kib = usage.ru_maxrss;
    return outcome;
}

Command hcasim_command(const Command& arguments) {
    Command command = {HCASIM_BIN_DIR "/hcasim"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return command;
}

Outcome run_program(const Command& command, const RunOptions& options) {
    return Process(command, options).wait();
}

Outcome run_hcasim(const Command& arguments, const RunOptions& options) {
    return run_program(hcasim_command(arguments), options);
}

}  // namespace hcasim::test
