#include "test/system/calls/guest/transcript.h"

#include <infiniband/verbs.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace guest {

void begin_case(const std::string& argument) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    if (argument == "counted") {
        REQUIRE(ibv_open_device(*ibv_get_device_list(nullptr)));
    }
}

long call(long number, const std::array<Word, 6>& words) {
    const long result = syscall(number, words[0].value, words[1].value, words[2].value, words[3].value,
                                words[4].value, words[5].value);
    return result == -1 ? -errno : result;
}

long show(const char* text, long result, bool shows_value) {
    const std::string outcome = result < 0    ? strerrorname_np(static_cast<int>(-result))
                                : shows_value ? std::to_string(result)
                                              : "ok";
    std::printf("%s = %s\n", text, outcome.c_str());
    return result;
}

Ends Ends::of_pipe() {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    return {ends[0], ends[1]};
}

Ends Ends::of_sockets(int type) {
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, type, 0, ends.data()) == 0);
    return {ends[0], ends[1]};
}

Later::Later(const std::function<void()>& action) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    thread_ = std::thread([action] {
        usleep(5000);
        action();
    });
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

Ticking::Ticking(int flags) {
    struct sigaction action = {};
    action.sa_handler = [](int) {};
    action.sa_flags = flags;
    sigaction(SIGALRM, &action, nullptr);
    ualarm(1000, 1000);
}

Ticking::~Ticking() {
    ualarm(0, 0);
}

sigset_t set_of(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

int status_of_child(long pid) {
    int status = 0;
    REQUIRE(waitpid(static_cast<pid_t>(pid), &status, __WALL) == pid);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int in_child(const std::function<void()>& body) {
    const pid_t pid = fork();
    if (pid == 0) {
        body();
        _exit(0);
    }
    return status_of_child(pid);
}

int scratch_file() {
    return memfd_create("scratch", 0);
}

}  // namespace guest
