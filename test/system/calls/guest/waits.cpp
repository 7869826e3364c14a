#include <fcntl.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sem.h>

#include <atomic>

#include "test/system/calls/guest/transcript.h"

using namespace guest;

namespace {

void poke(int descriptor) {
    REQUIRE(write(descriptor, "x", 1) == 1);
}

timespec soon(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    time.tv_nsec += brief.tv_nsec;
    return {time.tv_sec + time.tv_nsec / 1'000'000'000, time.tv_nsec % 1'000'000'000};
}

}  // namespace

CALLS(polls) {
    const Ends pipe = Ends::of_pipe();
    const sigset_t mask = set_of(SIGUSR1);
    pollfd entry{pipe.in, POLLIN, 0};
    timespec limit = brief;
    SHOW(poll, &entry, 1, 0);
    SHOW(poll, &entry, 1, 2);
    SHOW(poll, bad, 1, 2);
    SHOW(poll, &entry, 1 << 30, 2);
    SHOW(ppoll, &entry, 1, &limit, &mask, 8);
    NOTE(limit.tv_nsec);
    SHOW(ppoll, &entry, 1, &invalid_time);
    SHOW(ppoll, &entry, 1, bad);
    SHOW(ppoll, &entry, 1, nullptr, bad, 8);
    SHOW(ppoll, &entry, 1, nullptr, &mask, 4);
    {
        const Ticking restarting(SA_RESTART);
        SHOW(poll, &entry, 1, -1);
        SHOW(ppoll, &entry, 1, nullptr, &mask, 8);
        SHOW(pause);
    }
    const Later writer([&] { poke(pipe.out); });
    SHOW(poll, &entry, 1, -1);
    NOTE(entry.revents);
}

CALLS(selects) {
    constexpr int high = 1500;
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    const Ends pipe = Ends::of_pipe();
    fd_set set{};
    timeval limit{0, 2000};
    timeval negative{-1, 0};
    FD_SET(pipe.in, &set);
    {
        const Ticking interrupting;
        SHOW(pselect6, pipe.in + 1, &set);
        NOTE(FD_ISSET(pipe.in, &set));
    }
    SHOW(select, 1 << 20, &set, nullptr, nullptr, &limit);
    NOTE(FD_ISSET(pipe.in, &set) + limit.tv_usec);
    SHOW(select, -1);
    SHOW(select, 8, bad);
    SHOW(select, 8, &set, nullptr, nullptr, &negative);
    SHOW(pselect6, 8, &set, nullptr, nullptr, &invalid_time);
    SHOW(pselect6, 8, &set, nullptr, nullptr, nullptr, bad);

    std::array<std::uint64_t, 32> wide{};
    dup2(pipe.in, high);
    dup2(pipe.out, high + 1);
    wide[high / 64] = 3UL << high % 64;
    limit = {0, 60'000'000};
    const Later writer([&] { poke(pipe.out); });
    SHOW(select, high + 2, wide.data(), nullptr, nullptr, files.rlim_max > high ? &limit : &negative);
    NOTE(wide[high / 64] >> high % 64);
}

CALLS(epolls) {
    const Ends pipe = Ends::of_pipe();
    const sigset_t mask = set_of(SIGUSR1);
    const int set = epoll_create1(0);
    epoll_event event{EPOLLIN | EPOLLET, {}};
    SHOW(epoll_ctl, set, EPOLL_CTL_ADD, pipe.in, &event);
    SHOW(epoll_ctl, set, EPOLL_CTL_ADD, pipe.in, &event);
    SHOW(epoll_wait, set, &event, 1, 2);
    SHOW(epoll_wait, set, &event, 0, 2);
    SHOW(epoll_wait, pipe.in, &event, 1, 2);
    SHOW(epoll_pwait, set, &event, 1, 2, &mask, 4);
    SHOW(epoll_pwait2, set, &event, 1, &brief, &mask, 8);
    SHOW(epoll_pwait2, set, &event, 1, &invalid_time);
    {
        const Later writer([&] { poke(pipe.out); });
        SHOW(epoll_pwait, set, &event, 1, -1, &mask, 8);
    }
    const Ticking restarting(SA_RESTART);
    SHOW(epoll_wait, set, &event, 1, -1);
}

CALLS(sleeps) {
    const timespec deadline = soon(CLOCK_REALTIME);
    const timespec months{100L * 86400, 0};
    timespec rest{};
    SHOW(nanosleep, &brief);
    SHOW(nanosleep, &invalid_time);
    SHOW(nanosleep, bad);
    SHOW(clock_nanosleep, CLOCK_REALTIME, TIMER_ABSTIME, &deadline);
    SHOW(clock_nanosleep, CLOCK_BOOTTIME, 0, &brief);
    SHOW(clock_nanosleep, CLOCK_MONOTONIC_RAW, 0, &brief);
    SHOW(clock_nanosleep, CLOCK_THREAD_CPUTIME_ID, 0, &brief);
    SHOW(clock_nanosleep, 99, 0, &brief);
    SHOW(sched_yield);
    const Ticking restarting(SA_RESTART);
    SHOW(nanosleep, &months, &rest);
    NOTE((rest.tv_sec + 600) / 86400);
    SHOW(nanosleep, &long_time, bad);
    SHOW(clock_nanosleep, CLOCK_PROCESS_CPUTIME_ID, 0, &long_time);
}

CALLS(futexes) {
    std::array<std::atomic<int>, 2> words{};
    const timespec deadline = soon(CLOCK_MONOTONIC);
    SHOW(futex, words.data(), FUTEX_WAIT_PRIVATE, 1);
    SHOW(futex, words.data(), FUTEX_WAIT_PRIVATE, 0, &brief);
    SHOW(futex, words.data(), FUTEX_WAIT_PRIVATE, 0, &invalid_time);
    SHOW(futex, words.data(), FUTEX_WAIT_PRIVATE, 0, bad);
    SHOW(futex, bad, FUTEX_WAIT_PRIVATE, 0);
    SHOW(futex, reinterpret_cast<char*>(words.data()) + 1, FUTEX_WAIT_PRIVATE, 0);
    SHOW(futex, words.data(), FUTEX_WAIT_BITSET, 0, &deadline, nullptr, 1);
    SHOW(futex, words.data(), FUTEX_WAIT_BITSET, 0, &deadline, nullptr, 0);
    SHOW(futex, words.data(), FUTEX_WAKE, 1);
    SHOW(futex, words.data(), FUTEX_CMP_REQUEUE, 1, 1, &words[1], 5);
    SHOW(futex, words.data(), FUTEX_UNLOCK_PI);
    SHOW(futex, words.data(), FUTEX_LOCK_PI);
    SHOW(futex, words.data(), FUTEX_LOCK_PI);
    SHOW(futex, words.data(), 77);
    const Ticking interrupting;
    SHOW(futex, &words[1], FUTEX_WAIT, 0);
}

CALLS(locks) {
    const int holder = scratch_file();
    const int rival = open(("/proc/self/fd/" + std::to_string(holder)).c_str(), O_RDWR);
    struct flock whole_file = {};
    whole_file.l_type = F_WRLCK;
    SHOW(flock, holder, LOCK_EX);
    SHOW(flock, rival, LOCK_EX | LOCK_NB);
    SHOW(flock, closed, LOCK_EX);
    SHOW(fcntl, holder, F_OFD_SETLKW, &whole_file);
    SHOW(fcntl, rival, F_OFD_SETLK, &whole_file);
    SHOW(fcntl, rival, F_SETLKW, bad);
    {
        const Ticking interrupting;
        SHOW(flock, rival, LOCK_EX);
        SHOW(fcntl, rival, F_OFD_SETLKW, &whole_file);
    }
    const Later closer([&] { close(holder); });
    SHOW(flock, rival, LOCK_EX);
}

CALLS(system_v) {
    const int semaphore = semget(IPC_PRIVATE, 1, 0600);
    sembuf take{0, -1, 0};
    SHOW(semtimedop, semaphore, &take, 1, &brief);
    SHOW(semtimedop, semaphore, &take, 1, &invalid_time);
    SHOW(semop, semaphore, bad, 1);
    SHOW(semop, semaphore, &take, 1 << 20);
    {
        const Later giver([&] { semctl(semaphore, 0, SETVAL, 1); });
        SHOW(semop, semaphore, &take, 1);
    }
    SHOW(semctl, semaphore, 0, IPC_RMID);
    SHOW(semctl, semaphore, 0, IPC_RMID);

    const int queue = msgget(IPC_PRIVATE, 0600);
    std::array<long, 2> letter{1, 0};
    SHOW(msgrcv, queue, letter.data(), 8, 0, IPC_NOWAIT);
    SHOW(msgsnd, queue, bad, 8, 0);
    {
        const Later sender([&] { msgsnd(queue, letter.data(), 8, 0); });
        SHOW(msgrcv, queue, letter.data(), 8, 0, 0);
    }
    SHOW(msgsnd, queue, letter.data(), 8, 0);
    SHOW(msgrcv, queue, letter.data(), 4, 0, 0);
    SHOW(msgctl, queue, IPC_RMID);
    SHOW(msgctl, queue, IPC_RMID);
}

CALLS(posix_queues) {
    const std::string name = "/hcasim-test-" + std::to_string(getpid());
    mq_attr shape{0, 1, 8, 0, {}};
    const mqd_t queue = mq_open(name.c_str(), O_RDWR | O_CREAT, 0600, &shape);
    mq_unlink(name.c_str());
    const timespec deadline = soon(CLOCK_REALTIME);
    std::array<char, 8> letter{};
    SHOW(mq_timedreceive, queue, letter.data(), 8, nullptr, &deadline);
    SHOW(mq_timedreceive, queue, letter.data(), 4);
    SHOW(mq_timedsend, queue, letter.data(), 8, 0, bad);
    SHOW(mq_timedsend, queue, letter.data(), 8);
    const Later reader([&] { mq_receive(queue, letter.data(), 8, nullptr); });
    SHOW(mq_timedsend, queue, letter.data(), 8);
}

namespace {

std::int64_t await_change_of_file() {
    const int file = scratch_file();
    const std::string path = "/proc/self/fd/" + std::to_string(file);
    const int watcher = inotify_init();
    REQUIRE(inotify_add_watch(watcher, path.c_str(), IN_ATTRIB) == 1);
    const std::int64_t began = now_ns();
    const Later changer([&] {
        call(SYS_fchmod, {file, 0600});
        usleep(50'000);
    });
    std::array<char, 256> event{};
    REQUIRE(read(watcher, event.data(), event.size()) == sizeof(inotify_event));
    return now_ns() - began;
}

}  // namespace

CALLS(file_watches) {
    SHOW(inotify_add_watch, inotify_init(), bad, IN_MODIFY);
    SHOW(fanotify_mark, closed);
    NOTE(await_change_of_file() > 0);
}

GUEST_CASE(watcher_wakes) {
    report("waited_us", await_change_of_file() / 1000);
}
