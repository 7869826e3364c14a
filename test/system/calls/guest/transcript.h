// Cases that print what each system call returned, so that a native run can be compared with a simulated one.
// Nothing that they print may depend on how fast the host is.
#pragma once

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <functional>
#include <string>
#include <thread>

#include "test/kit/guest.h"

namespace guest {

// `guest NAME counted` opens the adapter first, so that the case runs from the cache.
#define CALLS(name)                  \
    static void calls_##name();      \
    GUEST_CASE(name) {               \
        guest::begin_case(argument); \
        calls_##name();              \
    }                                \
    static void calls_##name()

// Each makes a system call and prints it with its result. The second prints only that it succeeded.
#define SHOW(name, ...) guest::show(#name "(" #__VA_ARGS__ ")", guest::call(SYS_##name, {__VA_ARGS__}), true)
#define TRY(name, ...) guest::show(#name "(" #__VA_ARGS__ ")", guest::call(SYS_##name, {__VA_ARGS__}), false)
#define NOTE(value) guest::report(#value, static_cast<std::int64_t>(value))

struct Word {
    Word() = default;
    Word(long number) : value(number) {}
    Word(const volatile void* address) : value(reinterpret_cast<long>(address)) {}
    Word(int number) : value(number) {}
    Word(unsigned number) : value(number) {}
    Word(std::size_t number) : value(static_cast<long>(number)) {}

    long value = 0;
};

void begin_case(const std::string& argument);
// Returns -errno for an error.
long call(long number, const std::array<Word, 6>& words);
long show(const char* text, long result, bool shows_value);

inline void* const bad = reinterpret_cast<void*>(8);
inline constexpr int closed = 900;
inline constexpr timespec brief{0, 2'000'000};
inline constexpr timespec long_time{60, 0};
inline constexpr timespec invalid_time{0, 1'000'000'000};

struct Ends {
    static Ends of_pipe();
    static Ends of_sockets(int type);

    int in = -1;
    int out = -1;
};

// Runs something in another thread, once this one has most likely begun to wait for it.
class Later {
public:
    explicit Later(const std::function<void()>& action);
    ~Later() { thread_.join(); }
    Later(const Later&) = delete;
    Later& operator=(const Later&) = delete;

private:
    std::thread thread_;
};

// Sends SIGALRM again and again, so that one is sure to find the thread waiting.
class Ticking {
public:
    explicit Ticking(int flags = 0);
    ~Ticking();
    Ticking(const Ticking&) = delete;
    Ticking& operator=(const Ticking&) = delete;
};

sigset_t set_of(int signal);
// Returns the status of a child that runs `body`, as a shell would.
int in_child(const std::function<void()>& body);
int status_of_child(long pid);
// A file that has no name.
int scratch_file();

}  // namespace guest
