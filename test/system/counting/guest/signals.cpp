// Programs whose handlers look at, or change, the place where a signal found them.
#include <dlfcn.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <cstring>

#include "test/system/counting/guest/adapter.h"

using namespace guest;

namespace {

void handle(int signal, void (*handler)(int, siginfo_t*, void*), int flags = 0) {
    struct sigaction action = {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    REQUIRE(sigaction(signal, &action, nullptr) == 0);
}

greg_t* registers_of(void* context) {
    return static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
}

bool is_in_a_loaded_file(greg_t address) {
    Dl_info file{};
    return dladdr(reinterpret_cast<void*>(address), &file) != 0 &&
           std::strstr(file.dli_fname, "libhcasim") == nullptr;
}

void tick_every(suseconds_t microseconds) {
    const itimerval period{{0, microseconds}, {0, microseconds}};
    setitimer(ITIMER_REAL, &period, nullptr);
}

bool is_blocked(int signal) {
    sigset_t mask;
    sigprocmask(SIG_BLOCK, nullptr, &mask);
    return sigismember(&mask, signal) == 1;
}

}  // namespace

// As a collector's write barrier does, both in the program's own code and inside memcpy.
COUNTED_CASE(repaired_faults) {
    constexpr std::size_t page = 4096;
    constexpr std::size_t size = 64 * page;
    static long faults = 0;
    handle(SIGSEGV, [](int, siginfo_t* info, void* context) {
        REQUIRE(is_in_a_loaded_file(registers_of(context)[REG_RIP]));
        ++faults;
        mprotect(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(info->si_addr) / page * page), page,
                 PROT_READ | PROT_WRITE);
    });
    auto* bytes =
        static_cast<std::uint8_t*>(mmap(nullptr, 2 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::uint64_t hash = 1;
    for (std::size_t i = 0; i < size; ++i) {
        hash = hash * 31 + i;
        bytes[i] = static_cast<std::uint8_t>(hash >> 7);
    }
    std::memcpy(bytes + size, bytes, size);
    REQUIRE(std::memcmp(bytes + size, bytes, size) == 0);
    report("faults", faults);
    report_bits("hash", hash + bytes[2 * size - 1]);
}

COUNTED_CASE(emulated_instructions) {
    static long traps = 0;
    handle(SIGILL, [](int, siginfo_t* info, void* context) {
        greg_t* registers = registers_of(context);
        REQUIRE(info->si_addr == reinterpret_cast<void*>(registers[REG_RIP]));
        registers[REG_RIP] += 2;
        registers[REG_RAX] = 3 * registers[REG_RCX];
    });
    handle(SIGTRAP, [](int, siginfo_t*, void* context) {
        traps += *reinterpret_cast<const std::uint8_t*>(registers_of(context)[REG_RIP] - 1);
    });
    long sum = 0;
    for (long i = 0; i < 100; ++i) {
        long tripled = 0;
        asm volatile("ud2; int3" : "=a"(tripled) : "c"(i) : "memory");
        sum += tripled;
    }
    report("sum", sum);
    report("traps", traps);
}

COUNTED_CASE(escapes_from_faults) {
    static sigjmp_buf back;
    static std::array<char, 1 << 16> signal_stack;
    const stack_t stack{signal_stack.data(), 0, signal_stack.size()};
    REQUIRE(sigaltstack(&stack, nullptr) == 0);
    for (const int signal : {SIGSEGV, SIGFPE}) {
        const auto jump_back = [](int number, siginfo_t*, void*) { siglongjmp(back, number); };
        handle(signal, jump_back, SA_ONSTACK);
    }
    static void (*volatile nowhere)() = reinterpret_cast<void (*)()>(16);
    static void (*volatile data)() = reinterpret_cast<void (*)()>(signal_stack.data());
    static volatile int zero = 0;
    static int step = 0;
    static long signals = 0;
    signals = 100 * signals + sigsetjmp(back, 1);
    switch (step++) {
        case 0:
            nowhere();
            break;
        case 1:
            data();
            break;
        case 2:
            zero = step / zero;
            break;
        default:
            report("step", step);
    }
}

COUNTED_CASE(timer_signals) {
    static volatile long ticks = 0;
    static volatile double scratch = 1;
    handle(SIGALRM, [](int, siginfo_t*, void* context) {
        REQUIRE(is_in_a_loaded_file(registers_of(context)[REG_RIP]) && is_blocked(SIGALRM));
        scratch = scratch * 1.5 + static_cast<double>(churn(ticks, 100) % 7);
        ticks = ticks + 1;
    });
    tick_every(100);
    std::uint64_t hash = 1;
    long double sum = 0;
    for (int i = 0; i < 3'000'000; ++i) {
        hash = (hash < 1U << 30 ? ~hash : hash >> 1) * 31 + i;
        sum += static_cast<long double>(hash % 1024) / 8;
    }
    // A loop that nothing but a handler can end.
    for (const long wanted = ticks + 3; ticks < wanted;) {
    }
    tick_every(0);
    REQUIRE(ticks > 20);
    report_bits("hash", hash + static_cast<std::uint64_t>(sum));
}

COUNTED_CASE(masks) {
    static long order = 0;
    for (const int signal : {SIGUSR1, SIGUSR2}) {
        handle(signal, [](int number, siginfo_t*, void*) { order = 100 * order + number; });
    }
    sigset_t both;
    sigset_t none;
    sigemptyset(&none);
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    sigprocmask(SIG_BLOCK, &both, nullptr);
    raise(SIGUSR2);
    report("while_blocked", order);
    report("ppoll", ppoll(nullptr, 0, nullptr, &none));
    report("blocked_again", is_blocked(SIGUSR2) ? 1 : 0);
    raise(SIGUSR1);
    raise(SIGUSR2);
    sigprocmask(SIG_UNBLOCK, &both, nullptr);
    report("order", order);
    report("blocked_at_end", is_blocked(SIGUSR1) || is_blocked(SIGUSR2) ? 1 : 0);
}

COUNTED_CASE(unhandled_fault) {
    static volatile int* volatile nothing = nullptr;
    *nothing = 1;
}
