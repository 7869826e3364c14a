// Programs that leave their functions in unusual ways, or look at their own stacks.
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "test/system/counting/guest/adapter.h"

using namespace guest;

// Exported, so that it has a name. Returns how many frames of the stack are its own.
extern "C" __attribute__((noinline)) int count_own_frames(int depth) {
    if (depth > 0) {
        const volatile int frames = count_own_frames(depth - 1);
        return frames;
    }
    std::array<void*, 64> addresses{};
    const int found = backtrace(addresses.data(), addresses.size());
    int own = 0;
    for (int i = 0; i < found; ++i) {
        Dl_info symbol{};
        REQUIRE(dladdr(addresses[i], &symbol) != 0);
        own += symbol.dli_saddr == reinterpret_cast<void*>(&count_own_frames) ? 1 : 0;
    }
    return own;
}

namespace {

struct Tally {
    long& count;
    ~Tally() { ++count; }
};

__attribute__((noinline)) void throw_from(int depth, long& unwound) {
    const Tally tally{unwound};
    if (depth > 0) {
        throw_from(depth - 1, unwound);
    } else if (depth == 0) {
        throw std::runtime_error("deep");
    }
}

}  // namespace

COUNTED_CASE(exceptions) {
    long unwound = 0;
    for (int depth = 0; depth < 50; ++depth) {
        try {
            throw_from(depth, unwound);
        } catch (const std::exception& error) {
            unwound += error.what()[0];
        }
    }
    report("unwound", unwound);
}

COUNTED_CASE(long_jumps) {
    static std::jmp_buf back;
    static int jumps = 0;
    if (setjmp(back) < 1000) {
        std::array<int, 2> pair{};
        std::qsort(pair.data(), pair.size(), sizeof(int),
                   [](const void*, const void*) -> int { std::longjmp(back, ++jumps); });
    }
    report("jumps", jumps);
}

COUNTED_CASE(backtraces) {
    report("frames", count_own_frames(7));
}

// Each stack is one page above a guard, and is all but full while the fibre computes, calls and sleeps.
COUNTED_CASE(fibres) {
    constexpr std::size_t page = 4096;
    static ucontext_t home;
    static std::array<ucontext_t, 8> fibres;
    static std::size_t current = 0;
    static std::uint64_t hash = 1;
    const auto step = [] {
        hash = churn(hash, 200'000) + (now_ns() > 0 ? current : 0);
        usleep(1);
    };
    // The loader needs more than a page to bind a function.
    step();
    static void (*const take_step)() = step;
    for (ucontext_t& fibre : fibres) {
        // getcontext counts as returning twice.
        char* volatile memory =
            static_cast<char*>(mmap(nullptr, 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        REQUIRE(mprotect(memory + page, page, PROT_READ | PROT_WRITE) == 0 && getcontext(&fibre) == 0);
        fibre.uc_stack = {memory + page, 0, page};
        makecontext(
            &fibre,
            [] {
                for (std::array<volatile char, 3000> ballast{};; ballast[0] = 1) {
                    take_step();
                    swapcontext(&fibres[current], &home);
                }
            },
            0);
    }
    for (int turn = 0; turn < 40; ++turn) {
        current = turn % fibres.size();
        swapcontext(&home, &fibres[current]);
    }
    report_bits("hash", hash);
}

COUNTED_CASE(forks) {
    for (int child = 0; child < 3; ++child) {
        const pid_t pid = fork();
        if (pid == 0) {
            std::uint64_t hash = 0;
            std::thread([&] { hash = churn(child + 1); }).join();
            require_time_to_pass();
            _exit(static_cast<int>(hash % 100));
        }
        int status = 0;
        REQUIRE(waitpid(pid, &status, 0) == pid && WIFEXITED(status));
        report(("status" + std::to_string(child)).c_str(), WEXITSTATUS(status));
    }
    report("shell", WEXITSTATUS(std::system("exit 7")));
}

COUNTED_CASE(cancellation) {
    static long unwound = 0;
    pthread_t thread{};
    pthread_create(
        &thread, nullptr,
        [](void*) -> void* {
            for (const Tally tally{unwound};;) {
                pause();
            }
        },
        nullptr);
    usleep(1000);
    void* result = nullptr;
    REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    report("unwound", unwound);
}

// One sleeps and one spins while the adapter is opened.
GUEST_CASE(earlier_threads) {
    static volatile bool is_open = false;
    std::thread sleeper([] {
        while (!is_open) {
            usleep(100);
        }
        require_time_to_pass();
    });
    std::thread spinner([] {
        while (!is_open) {
        }
        require_time_to_pass();
    });
    usleep(1000);
    open_adapter_if_any();
    is_open = true;
    sleeper.join();
    spinner.join();
    report("joined", 2);
}
