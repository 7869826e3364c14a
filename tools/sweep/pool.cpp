#include "tools/sweep/pool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <system_error>

namespace hcasim::sweep {
namespace {

// What a run prints to one stream. Unlike a pipe it needs no reader meanwhile.
class Capture {
public:
    Capture() : descriptor_(memfd_create("sweep-output", MFD_CLOEXEC)) {
        if (descriptor_ < 0) {
            throw std::system_error(errno, std::generic_category(), "cannot keep a run's output");
        }
    }
    ~Capture() { close(descriptor_); }
    Capture(const Capture&) = delete;
    Capture& operator=(const Capture&) = delete;

    void replace(int stream) const { dup2(descriptor_, stream); }
    std::string text() const {
        std::string text(std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0), '\0');
        text.resize(std::max<ssize_t>(pread(descriptor_, text.data(), text.size(), 0), 0));
        return text;
    }

private:
    int descriptor_;
};

struct Job {
    pid_t pid = 0;
    Capture output;
    Capture messages;
};

class AwaitedSignals {
public:
    AwaitedSignals() {
        std::signal(SIGCHLD, SIG_DFL);
        sigemptyset(&awaited_);
        for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) {
            // Under nohup, SIGHUP stays ignored.
            if (struct sigaction action{};
                sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
                sigaddset(&awaited_, signal);
            }
        }
        sigprocmask(SIG_BLOCK, &awaited_, &previous_);
    }
    ~AwaitedSignals() { restore(); }
    AwaitedSignals(const AwaitedSignals&) = delete;
    AwaitedSignals& operator=(const AwaitedSignals&) = delete;

    int await() const { return sigwaitinfo(&awaited_, nullptr); }
    void restore() const { sigprocmask(SIG_SETMASK, &previous_, nullptr); }

private:
    sigset_t awaited_{};
    sigset_t previous_{};
};

void start_job(Job& job, const std::string& program, const Run& run, const AwaitedSignals& signals) {
    std::vector<char*> words = {const_cast<char*>(program.c_str())};
    for (const std::string& word : run.arguments) {
        words.push_back(const_cast<char*>(word.c_str()));
    }
    words.push_back(nullptr);
    const pid_t sweep = getpid();
    job.pid = fork();
    if (job.pid < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot start a run");
    }
    if (job.pid == 0) {
        signals.restore();
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        job.output.replace(STDOUT_FILENO);
        job.messages.replace(STDERR_FILENO);
        // However the sweep ends, its runs do too.
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (getppid() == sweep) {
            execv(words.front(), words.data());
        }
        _exit(127);
    }
}

}  // namespace

int run_all(const std::string& program, const std::vector<Run>& runs, int jobs,
            const std::function<void(std::size_t, const Result&)>& take) {
    const AwaitedSignals signals;
    std::map<std::size_t, Job> running;
    for (std::size_t next = 0; next < runs.size() || !running.empty();) {
        for (; next < runs.size() && running.size() < static_cast<std::size_t>(jobs); ++next) {
            start_job(running[next], program, runs[next], signals);
        }
        if (const int signal = signals.await(); signal > 0 && signal != SIGCHLD) {
            for (const auto& [index, job] : running) {
                kill(job.pid, SIGTERM);
                waitpid(job.pid, nullptr, 0);
            }
            return signal;
        }
        for (auto entry = running.begin(); entry != running.end();) {
            const Job& job = entry->second;
            int status = 0;
            if (waitpid(job.pid, &status, WNOHANG) <= 0) {
                ++entry;
                continue;
            }
            take(entry->first, {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
                                job.output.text(), job.messages.text()});
            entry = running.erase(entry);
        }
    }
    return 0;
}

}  // namespace hcasim::sweep
