#include <fcntl.h>
#include <linux/capability.h>
#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>

#include <atomic>
#include <cerrno>
#include <vector>

#include "test/system/calls/guest/transcript.h"

using namespace guest;

namespace {

constexpr int nobody = 0x7ffffff0;

std::atomic<int> handled{0};

void count_signals(int signal, int flags = 0) {
    struct sigaction action = {};
    action.sa_handler = [](int) { ++handled; };
    action.sa_flags = flags;
    sigaction(signal, &action, nullptr);
}

// Lets the child of a call that forks go no further.
long leaving_child(long pid, int status) {
    if (pid == 0) {
        _exit(status);
    }
    return pid;
}

}  // namespace

CALLS(signal_state) {
    const sigset_t one = set_of(SIGUSR1);
    const sigset_t none{};
    std::array<long, 4> action{};
    sigset_t seen{};
    SHOW(rt_sigaction, SIGSEGV, nullptr, action.data(), 8);
    SHOW(rt_sigaction, SIGKILL, action.data(), nullptr, 8);
    SHOW(rt_sigaction, 99, nullptr, action.data(), 8);
    SHOW(rt_sigaction, SIGUSR1, bad, nullptr, 8);
    SHOW(rt_sigaction, SIGUSR1, nullptr, bad, 8);
    SHOW(rt_sigprocmask, 9, &one, nullptr, 8);
    SHOW(rt_sigprocmask, SIG_BLOCK, bad, nullptr, 8);
    SHOW(rt_sigprocmask, SIG_BLOCK, &one, nullptr, 4);
    SHOW(rt_sigprocmask, SIG_BLOCK, &one, bad, 8);
    SHOW(rt_sigprocmask, SIG_BLOCK, nullptr, &seen, 8);
    NOTE(sigismember(&seen, SIGUSR1));
    SHOW(rt_sigtimedwait, &one, nullptr, &brief, 8);
    SHOW(rt_sigtimedwait, &one, nullptr, &invalid_time, 8);
    SHOW(rt_sigtimedwait, bad, nullptr, &brief, 8);
    SHOW(rt_sigsuspend, bad, 8);
    SHOW(rt_sigsuspend, &none, 4);
    count_signals(SIGUSR1, SA_RESTART);
    raise(SIGUSR1);
    SHOW(rt_sigsuspend, &none, 8);
    NOTE(handled);

    std::vector<char> room(1 << 17);
    stack_t stack{room.data(), 0, 16};
    SHOW(sigaltstack, &stack);
    SHOW(sigaltstack, bad);
    stack.ss_size = room.size();
    SHOW(sigaltstack, &stack);
    SHOW(sigaltstack, nullptr, &stack);
    NOTE(stack.ss_size);
    stack.ss_flags = SS_DISABLE;
    SHOW(sigaltstack, &stack);
}

CALLS(signal_sending) {
    count_signals(SIGUSR1);
    siginfo_t info{};
    info.si_signo = SIGUSR1;
    info.si_code = SI_QUEUE;
    SHOW(kill, getpid(), SIGUSR1);
    SHOW(kill, nobody, SIGUSR1);
    SHOW(kill, -nobody, SIGUSR1);
    SHOW(kill, 0, 99);
    SHOW(tkill, gettid(), SIGUSR1);
    SHOW(tkill, nobody, SIGUSR1);
    SHOW(tgkill, getpid(), gettid(), SIGUSR1);
    SHOW(tgkill, getpid(), gettid(), 99);
    SHOW(rt_sigqueueinfo, getpid(), SIGUSR1, &info);
    SHOW(rt_sigqueueinfo, getpid(), SIGUSR1, bad);
    SHOW(rt_tgsigqueueinfo, getpid(), gettid(), SIGUSR1, &info);
    SHOW(rt_tgsigqueueinfo, getpid(), gettid(), SIGUSR1, bad);
    SHOW(pidfd_send_signal, call(SYS_pidfd_open, {getpid()}), SIGUSR1);
    SHOW(pidfd_send_signal, closed, SIGUSR1);
    NOTE(handled);
    // The test has given this program a process group of its own.
    count_signals(SIGTERM);
    SHOW(kill, 0, SIGTERM);
    NOTE(handled);
}

// The handler must run while the call is blocked in the real kernel, and the call then go on.
CALLS(restarts) {
    static std::string path;
    path = std::string(P_tmpdir) + "/hcasim-test-fifo-" + std::to_string(getpid());
    REQUIRE(mkfifo(path.c_str(), 0600) == 0);
    struct sigaction action = {};
    action.sa_handler = [](int) { handled = open(path.c_str(), O_RDWR); };
    action.sa_flags = SA_RESTART;
    sigaction(SIGALRM, &action, nullptr);
    ualarm(5000, 0);
    TRY(openat, AT_FDCWD, path.c_str(), O_RDONLY);
    unlink(path.c_str());
}

CALLS(children) {
    int status = 0;
    siginfo_t info{};
    SHOW(wait4, -1, &status, 0);
    SHOW(waitid, P_ALL, 0, &info, 0);
    const Ends pipe = Ends::of_pipe();
    const long child = call(SYS_fork, {});
    if (child == 0) {
        call(SYS_read, {pipe.in, &status, 1});
        SHOW(exit_group, 7);
    }
    show("fork()", child, false);
    SHOW(wait4, child, &status, WNOHANG);
    SHOW(wait4, child, &status, 1 << 12);
    {
        const Ticking interrupting;
        SHOW(waitid, P_PID, child, &info, WEXITED);
    }
    kill(static_cast<pid_t>(child), SIGSTOP);
    SHOW(waitid, P_PID, child, &info, WSTOPPED);
    kill(static_cast<pid_t>(child), SIGCONT);
    call(SYS_write, {pipe.out, "x", 1});
    SHOW(waitid, P_PID, child, &info, WEXITED | WNOWAIT);
    show("exit_group(7)", info.si_status, true);
    SHOW(wait4, child, bad, 0);
    show("exit(9)", in_child([] { call(SYS_exit, {9}); }), true);

    SHOW(clone, CLONE_THREAD);
    SHOW(clone, CLONE_SIGHAND);
    show("clone(0)", status_of_child(leaving_child(call(SYS_clone, {}), 5)), true);
}

CALLS(new_clone) {
    int descriptor = -1;
    clone_args wanted{};
    wanted.exit_signal = SIGCHLD;
    wanted.flags = CLONE_PIDFD;
    wanted.pidfd = reinterpret_cast<std::uint64_t>(&descriptor);
    show("clone3(&wanted)", status_of_child(leaving_child(call(SYS_clone3, {&wanted, sizeof wanted}), 6)),
         true);
    NOTE(descriptor >= 0);
    SHOW(clone3, bad, sizeof wanted);
    SHOW(clone3, &wanted, 8);
    SHOW(clone3, &wanted, 8192);
    wanted.stack_size = 4096;
    SHOW(clone3, &wanted, sizeof wanted);
}

CALLS(execs) {
    const std::array<const char*, 4> words = {"sh", "-c", "exit $STATUS", nullptr};
    const std::array<const char*, 2> variables = {"STATUS=4", nullptr};
    SHOW(execve, "/nonexistent", words.data(), variables.data());
    SHOW(execve, bad, words.data(), variables.data());
    SHOW(execve, "/bin/sh", words.data(), bad);
    SHOW(execveat, closed, "sh", words.data(), variables.data());
    NOTE(in_child([&] { SHOW(execveat, AT_FDCWD, "/bin/sh", words.data(), variables.data()); }));

    static volatile long failure = 0;
    for (const char* path : {"/nonexistent", "/bin/sh"}) {
        const pid_t child = vfork();
        if (child == 0) {
            failure = call(SYS_execve, {path, words.data(), variables.data()});
            _exit(127);
        }
        show("vfork()", failure, true);
        NOTE(status_of_child(child));
    }
}

CALLS(credentials) {
    __user_cap_header_struct header{};
    SHOW(setuid, getuid());
    SHOW(setuid, -1);
    SHOW(setgid, -1);
    SHOW(setreuid, -1, -1);
    SHOW(setregid, -1, -1);
    SHOW(setresuid, -1, -1, -1);
    SHOW(setresgid, -1, -1, -1);
    SHOW(setgroups, -1);
    SHOW(capset, &header);
    SHOW(prctl, PR_GET_DUMPABLE);
    SHOW(prctl, PR_SET_NAME, bad);
    SHOW(ptrace, PTRACE_CONT, nobody);
    NOTE(in_child([] {
        call(SYS_setuid, {65534});
        SHOW(setreuid, 12345, 12345);
        SHOW(setresuid, 12345, 12345, 12345);
        SHOW(setregid, 12345, 12345);
        SHOW(setresgid, 12345, 12345, 12345);
    }));
}

// These differ on purpose. None would change anything if it reached the kernel.
CALLS(unsupported) {
    SHOW(io_uring_setup, 0);
    SHOW(futex_waitv, nullptr);
    SHOW(settimeofday, nullptr, nullptr);
    SHOW(clock_settime, CLOCK_MONOTONIC, &brief);
    SHOW(prctl, PR_SET_TSC, PR_TSC_ENABLE);
}
