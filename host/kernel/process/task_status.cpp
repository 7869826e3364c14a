#include "host/kernel/process/task_status.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

#include "host/messages.h"
#include "host/unique_fd.h"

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

// A task that is gone has no files. Any other failure must not pass for its death.
void check_for_shortage(bool has_failed) {
    checked(has_failed && (errno == EMFILE || errno == ENFILE || errno == ENOMEM) ? -1 : 0,
            "cannot look at a program");
}

template <std::size_t size>
std::array<char, size> task_file(pid_t pid, pid_t tid, const char* name) {
    const UniqueFd file(
        open(fmt::format("/proc/{}/task/{}/{}", pid, tid, name).c_str(), O_RDONLY | O_CLOEXEC));
    check_for_shortage(!file);
    std::array<char, size> text{};
    return ::read(file.get(), text.data(), size - 1) > 0 ? text : decltype(text){};
}

std::uint64_t number_after(const char* label, const char* text, int base) {
    const char* field = std::strstr(text, label);
    return field == nullptr ? 0 : std::strtoull(field + std::strlen(label), nullptr, base);
}

TaskStatus status_of(pid_t pid, pid_t tid) {
    TaskStatus status;
    auto line = task_file<512>(pid, tid, "stat");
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
    std::array<long long, 23> numbers{};
    for (std::size_t i = 4; i < numbers.size(); ++i) {
        numbers[i] = std::strtoll(field, &field, 10);
    }
    status.parent = static_cast<pid_t>(numbers[4]);
    status.group = static_cast<pid_t>(numbers[5]);
    status.started = numbers[22];
    status.cpu = (numbers[14] + numbers[15]) * std::chrono::milliseconds(10);
    status.threads = static_cast<int>(numbers[20]);
    return status;
}

std::map<pid_t, TaskStatus> host_processes() {
    std::map<pid_t, TaskStatus> found;
    const std::unique_ptr<DIR, int (*)(DIR*)> processes(opendir("/proc"), closedir);
    check_for_shortage(!processes);
    while (const dirent* entry = processes ? readdir(processes.get()) : nullptr) {
        if (const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10)); pid > 0) {
            found[pid] = status_of(pid, pid);
        }
    }
    return found;
}

}  // namespace

TaskWatch::TaskWatch(pid_t pid, pid_t tid) : pid_(pid), tid_(tid), started_(status_of(pid, tid).started) {}

TaskStatus TaskWatch::read() const {
    TaskStatus status = status_of(pid_, tid_);
    return status.started == started_ ? status : TaskStatus{};
}

pid_t tracer_of(pid_t pid) {
    return static_cast<pid_t>(number_after("TracerPid:", task_file<512>(pid, pid, "status").data(), 10));
}

bool is_signal_pending(pid_t pid, pid_t tid, int signal) {
    const auto text = task_file<8192>(pid, tid, "status");
    const std::uint64_t pending =
        number_after("SigPnd:", text.data(), 16) | number_after("ShdPnd:", text.data(), 16);
    return (pending >> (signal - 1) % 64 & 1) != 0;
}

std::vector<pid_t> own_children() {
    std::vector<pid_t> children;
    for (const auto& [pid, status] : host_processes()) {
        if (status.parent == getpid()) {
            children.push_back(pid);
        }
    }
    return children;
}

std::vector<pid_t> own_descendants_in(pid_t group) {
    const auto processes = host_processes();
    std::vector<pid_t> family{getpid()};
    std::vector<pid_t> members;
    for (std::size_t next = 0; next < family.size(); ++next) {
        for (const auto& [pid, status] : processes) {
            if (status.parent != family[next]) {
                continue;
            }
            family.push_back(pid);
            if (group == -1 || status.group == group) {
                members.push_back(pid);
            }
        }
    }
    return members;
}

}  // namespace hcasim::host
