// System calls as values, and the way to make one that is not caught. Errors are returned as -errno.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <type_traits>

#define HCASIM_EXPORT extern "C" __attribute__((visibility("default")))

extern "C" long hcasim_raw_syscall(long number, long a0, long a1, long a2, long a3, long a4, long a5);

namespace hcasim::preload {

template <class Value>
long to_word(Value value) {
    if constexpr (std::is_null_pointer_v<Value>) {
        return 0;
    } else if constexpr (std::is_pointer_v<Value>) {
        return reinterpret_cast<long>(value);
    } else {
        return static_cast<long>(value);
    }
}

struct Syscall {
    long number = 0;
    std::array<long, 6> words{};
    void* context = nullptr;  // the program's ucontext_t, if the call was trapped

    template <class Value>
    Value get(std::size_t index) const {
        if constexpr (std::is_pointer_v<Value>) {
            return reinterpret_cast<Value>(words[index]);
        } else {
            return static_cast<Value>(words[index]);
        }
    }

    template <class Value>
    Syscall with(std::size_t index, Value value) const {
        Syscall changed = *this;
        changed.words[index] = to_word(value);
        return changed;
    }

    long run() const {
        return hcasim_raw_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    }

    // For a call that may block in the real kernel. A signal whose handler has to wait ends it with
    // restart_call.
    long run_until_signal() const;
};

using CallHandler = long (*)(const Syscall&);

template <class... Values>
Syscall make_syscall(long number, Values... values) {
    return {number, {to_word(values)...}};
}

template <class... Values>
long raw(long number, Values... values) {
    return make_syscall(number, values...).run();
}

constexpr bool failed(long result) {
    return result < 0 && result > -4096;
}

}  // namespace hcasim::preload
