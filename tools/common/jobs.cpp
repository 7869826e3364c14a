#include "tools/common/jobs.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <map>
#include <system_error>

namespace hcasim {
namespace {

// What a run prints to one stream. Unlike a pipe it needs no reader meanwhile.
class Capture {
public:
    Capture() : descriptor_(memfd_create("job-output", MFD_CLOEXEC)) {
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
    ~Job() {
        if (pid > 0) {
            kill(pid, SIGTERM);
            waitpid(pid, nullptr, 0);
        }
    }

    pid_t pid = 0;  // until it has been waited for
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

void start_job(Job& job, const Words& command, const AwaitedSignals& signals) {
    std::vector<char*> words;
    for (const std::string& word : command) {
        words.push_back(const_cast<char*>(word.c_str()));
    }
    words.push_back(nullptr);
    const pid_t parent = getpid();
    job.pid = fork();
    if (job.pid < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot start a run");
    }
    if (job.pid == 0) {
        signals.restore();
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        job.output.replace(STDOUT_FILENO);
        job.messages.replace(STDERR_FILENO);
        // However we end, our jobs do too.
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        if (getppid() == parent) {
            execv(words.front(), words.data());
            std::perror(words.front());
        }
        _exit(127);
    }
}

}  // namespace

int usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

int run_jobs(const std::vector<Words>& commands, int at_once,
             const std::function<void(std::size_t, const JobResult&)>& take) {
    const AwaitedSignals signals;
    std::map<std::size_t, Job> running;
    for (std::size_t next = 0; next < commands.size() || !running.empty();) {
        for (; next < commands.size() && running.size() < static_cast<std::size_t>(at_once); ++next) {
            start_job(running[next], commands[next], signals);
        }
        if (const int signal = signals.await(); signal > 0 && signal != SIGCHLD) {
            return signal;
        }
        for (auto entry = running.begin(); entry != running.end();) {
            Job& job = entry->second;
            int status = 0;
            if (waitpid(job.pid, &status, WNOHANG) <= 0) {
                ++entry;
                continue;
            }
            job.pid = 0;
            take(entry->first, {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
                                job.output.text(), job.messages.text()});
            entry = running.erase(entry);
        }
    }
    return 0;
}

}  // namespace hcasim
