// Children, signals and timers in a program that also uses the adapter.
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <csetjmp>
#include <csignal>
#include <mutex>
#include <thread>

#include "test/kit/endpoint.h"

using namespace guest;

namespace {

std::uint64_t read_cycles() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#else
    return now_ns() * 12 / 5;
#endif
}

void report_write_latency(const char* name, const Loopback& link) {
    const std::uint64_t began = read_cycles();
    link.near.post(IBV_WR_RDMA_WRITE);
    link.near.await_success();
    report(name, static_cast<std::int64_t>(read_cycles() - began));
    std::fflush(stdout);
}

volatile std::sig_atomic_t signals_handled = 0;
sigjmp_buf after_fault;

void handle(int signal, int flags, void (*handler)(int)) {
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = flags;
    sigfillset(&action.sa_mask);
    REQUIRE(sigaction(signal, &action, nullptr) == 0);
}

void count_signal(int /*signal*/) {
    read_cycles();
    signals_handled = signals_handled + 1;
}

template <class Wait>
void report_microseconds(const char* name, Wait wait) {
    const std::int64_t began = now_ns();
    wait();
    report(name, (now_ns() - began) / 1000);
}

}  // namespace

GUEST_CASE(fork_and_system) {
    const Loopback link;
    report_write_latency("before_cycles", link);
    const pid_t child = fork();
    if (child == 0) {
        report_write_latency("child_cycles", Loopback());
        _exit(7);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    report_microseconds("system_us", [] { REQUIRE(WEXITSTATUS(std::system("sleep 2; exit 3")) == 3); });
    FILE* pipe = popen("sleep 1; echo 42", "r");
    std::array<char, 8> line{};
    REQUIRE(std::fgets(line.data(), line.size(), pipe) != nullptr && line[0] == '4' && pclose(pipe) == 0);
    report_write_latency("after_cycles", link);
}

GUEST_CASE(own_segv_handler) {
    const Loopback link;
    handle(SIGSEGV, 0, [](int) { siglongjmp(after_fault, 1); });
    report_write_latency("before_cycles", link);
    if (sigsetjmp(after_fault, 1) == 0) {
        *static_cast<volatile char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
        REQUIRE(false);
    }
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
    report_write_latency("after_cycles", link);
    sigprocmask(SIG_SETMASK, nullptr, &all);
    REQUIRE(sigismember(&all, SIGSEGV) == 1);
}

GUEST_CASE(crash) {
    Endpoint end;
    end.meet(argument);
    if (argument.empty() == (std::getenv("CRASHING_END") == std::string("server"))) {
        *static_cast<volatile char*>(mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
    }
    end.await();
}

GUEST_CASE(timers) {
    handle(SIGALRM, 0, count_signal);
    std::array<int, 2> ends{};
    char byte = 0;
    REQUIRE(pipe(ends.data()) == 0);
    report_microseconds("alarm_us", [&] {
        alarm(3);
        REQUIRE(read(ends[0], &byte, 1) == -1 && errno == EINTR && signals_handled == 1);
    });
    report_microseconds("itimer_us", [] {
        const itimerval every{{0, 10'000}, {0, 10'000}};
        setitimer(ITIMER_REAL, &every, nullptr);
        while (signals_handled < 6) {
        }
        alarm(0);
    });
    report_microseconds("restarted_us", [] {
        handle(SIGALRM, SA_RESTART, count_signal);
        alarm(1);
        const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
        const itimerspec once{{}, {2, 0}};
        std::uint64_t expirations = 0;
        REQUIRE(timerfd_settime(timer, 0, &once, nullptr) == 0);
        REQUIRE(read(timer, &expirations, sizeof expirations) == 8 && expirations == 1 &&
                signals_handled == 7);
    });
    report_microseconds("posix_timer_us", [] {
        timer_t timer{};
        const itimerspec once{{}, {0, 700'000}};
        REQUIRE(timer_create(CLOCK_REALTIME, nullptr, &timer) == 0 &&
                timer_settime(timer, 0, &once, nullptr) == 0);
        pause();
    });
    report_microseconds("poll_us", [&] {
        pollfd entry{ends[0], POLLIN, 0};
        REQUIRE(poll(&entry, 1, 250) == 0);
    });
    report_microseconds("condition_us", [] {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        REQUIRE(!std::condition_variable().wait_until(
            lock, std::chrono::system_clock::now() + std::chrono::hours(1), [] { return false; }));
    });
    report_microseconds("past_replacements_us", [] {
        void* library = dlopen("libc.so.6", RTLD_LAZY);
        timespec shown{};
        reinterpret_cast<decltype(&clock_gettime)>(dlsym(library, "clock_gettime"))(CLOCK_MONOTONIC, &shown);
        REQUIRE(std::abs(now_ns() - shown.tv_sec * 1'000'000'000 - shown.tv_nsec) < 1000);
    });
    report_microseconds("system_v_us", [] {
        const int set = semget(IPC_PRIVATE, 1, 0600);
        std::thread giver([set] {
            sembuf give{0, 1, 0};
            sleep(100);
            semop(set, &give, 1);
        });
        sembuf take{0, -1, 0};
        REQUIRE(semop(set, &take, 1) == 0 && semctl(set, 0, IPC_RMID) == 0);
        giver.join();
    });
    report_microseconds("priority_lock_us", [] {
        pthread_mutexattr_t kind;
        pthread_mutexattr_init(&kind);
        pthread_mutexattr_setprotocol(&kind, PTHREAD_PRIO_INHERIT);
        pthread_mutex_t lock;
        pthread_mutex_init(&lock, &kind);
        pthread_mutex_lock(&lock);
        std::thread taker([&] {
            const timespec deadline{std::time(nullptr) + 2, 0};
            REQUIRE(pthread_mutex_timedlock(&lock, &deadline) == ETIMEDOUT);
            REQUIRE(pthread_mutex_lock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
        });
        sleep(200);
        pthread_mutex_unlock(&lock);
        taker.join();
    });
    report_microseconds("cancel_us", [] {
        pthread_t sleeper{};
        pthread_create(
            &sleeper, nullptr, [](void*) -> void* { return pause() == 0 ? nullptr : &after_fault; }, nullptr);
        usleep(500);
        void* result = nullptr;
        REQUIRE(pthread_cancel(sleeper) == 0 && pthread_join(sleeper, &result) == 0 &&
                result == PTHREAD_CANCELED);
    });
}
