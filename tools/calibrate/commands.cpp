#include "tools/calibrate/commands.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <system_error>
#include <thread>

namespace hcasim::calibrate {
namespace {

// Returns an error number.
int spawn_writing_to(int output, const Words& command, pid_t& child) {
    std::vector<char*> words;
    for (const std::string& word : command) {
        words.push_back(const_cast<char*>(word.c_str()));
    }
    words.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    const int error = posix_spawn(&child, words.front(), &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

CommandResult run_one_command(const Words& command) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return {false, std::generic_category().message(errno)};
    }
    pid_t child = -1;
    const int error = spawn_writing_to(ends[1], command, child);
    close(ends[1]);

    CommandResult result;
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = read(ends[0], block.data(), block.size())) > 0;) {
        result.output.append(block.data(), static_cast<std::size_t>(size));
    }
    close(ends[0]);
    if (error != 0) {
        return {false, command.front() + ": " + std::generic_category().message(error)};
    }
    int status = 0;
    result.succeeded = waitpid(child, &status, 0) == child && status == 0;
    return result;
}

// A run keeps about one core busy, but also waits for its processes to start and end.
std::size_t commands_at_once() {
    constexpr int most = 16;
    return std::min(usable_cores() + 1, most);
}

}  // namespace

int usable_cores() {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::vector<CommandResult> run_commands(const std::vector<Words>& commands) {
    std::vector<CommandResult> results(commands.size());
    std::atomic<std::size_t> next{0};
    const auto work = [&] {
        for (std::size_t index = next++; index < commands.size(); index = next++) {
            results[index] = run_one_command(commands[index]);
            if (!results[index].succeeded) {
                next = commands.size();
            }
        }
    };
    std::vector<std::thread> workers(std::min(commands_at_once(), commands.size()));
    for (std::thread& worker : workers) {
        worker = std::thread(work);
    }
    for (std::thread& worker : workers) {
        worker.join();
    }
    return results;
}

}  // namespace hcasim::calibrate
