#include "host/kernel/process/newcomers.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>

#include "host/messages.h"

namespace hcasim::host {

Process::OutsideFiles outside_files_of(pid_t pid) {
    constexpr int likely_descriptors = 64;
    Process::OutsideFiles files{};
    std::size_t count = 0;
    for (int descriptor = 0; descriptor < likely_descriptors && count < files.size(); ++descriptor) {
        struct stat status = {};
        if (stat(fmt::format("/proc/{}/fd/{}", pid, descriptor).c_str(), &status) == 0 &&
            (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
            files[count++] = {status.st_dev, status.st_ino};
        }
    }
    return files;
}

void hang_up_on_newcomers(const ProcessTable& processes) {
    for (const Process* process : processes.all()) {
        if (process->is_newcomer && process->watch.read().state != TaskStatus::State::dead) {
            say(fmt::format("sending SIGHUP to {} on node {}, which is still running", process->name,
                            process->node));
            kill(process->pid, SIGHUP);
            kill(process->pid, SIGCONT);
        }
    }
}

}  // namespace hcasim::host
