#include "host/kernel/process/task_status.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace hcasim::host {
namespace {

TaskStatus::State state_named(char letter) {
    switch (letter) {
        case 'R':
            return TaskStatus::State::running;
        case 'D':
            return TaskStatus::State::in_disk_wait;
        case 'T':
            return TaskStatus::State::stopped;
        case 't':
            return TaskStatus::State::in_debugger;
        case 'Z':
        case 'X':
            return TaskStatus::State::dead;
        default:
            return TaskStatus::State::sleeping;
    }
}

}  // namespace

TaskWatch::TaskWatch(pid_t pid, pid_t tid)
    : file_(open(fmt::format("/proc/{}/task/{}/stat", pid, tid).c_str(), O_RDONLY | O_CLOEXEC)) {}

TaskStatus TaskWatch::read() const {
    TaskStatus status;
    std::array<char, 512> line{};
    if (pread(file_.get(), line.data(), line.size() - 1, 0) <= 0) {
        return status;
    }
    // The name is in brackets, and may itself hold any.
    const char* name = std::strchr(line.data(), '(');
    char* field = std::strrchr(line.data(), ')');
    if (name == nullptr || field == nullptr) {
        return status;
    }
    status.name.assign(name + 1, static_cast<const char*>(field));
    status.state = state_named(field[2]);
    field += 3;
    // Numbered as in proc(5).
    std::array<long long, 21> numbers{};
    for (std::size_t i = 4; i < numbers.size(); ++i) {
        numbers[i] = std::strtoll(field, &field, 10);
    }
    status.parent = static_cast<pid_t>(numbers[4]);
    status.cpu = (numbers[14] + numbers[15]) * std::chrono::milliseconds(10);
    status.threads = static_cast<int>(numbers[20]);
    return status;
}

pid_t tracer_of(pid_t pid) {
    constexpr std::string_view label = "TracerPid:";
    const UniqueFd file(open(fmt::format("/proc/{}/status", pid).c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 512> text{};
    const char* field = ::read(file.get(), text.data(), text.size() - 1) > 0
                            ? std::strstr(text.data(), label.data())
                            : nullptr;
    return field == nullptr ? 0 : static_cast<pid_t>(std::strtol(field + label.size(), nullptr, 10));
}

std::vector<pid_t> own_children() {
    std::vector<pid_t> children;
    const std::unique_ptr<DIR, int (*)(DIR*)> processes(opendir("/proc"), closedir);
    while (const dirent* entry = processes ? readdir(processes.get()) : nullptr) {
        const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
        if (pid > 0 && TaskWatch(pid, pid).read().parent == getpid()) {
            children.push_back(pid);
        }
    }
    return children;
}

}  // namespace hcasim::host
