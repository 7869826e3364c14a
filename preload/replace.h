// How a function of the C library is replaced.
#pragma once

#include <dlfcn.h>

#include <cerrno>

#include "preload/syscall.h"
#include "preload/thread.h"

namespace hcasim::preload {

// Every replaced function takes at most six words. Declaring them so, under a name of our own, spares
// matching each of the library's prototypes.
using Function = long (*)(long, long, long, long, long, long);

#define HCASIM_REPLACE(name)                                                                       \
    HCASIM_EXPORT long replace_##name(long, long, long, long, long, long) asm(#name);              \
    long replace_##name([[maybe_unused]] long a, [[maybe_unused]] long b, [[maybe_unused]] long c, \
                        [[maybe_unused]] long d, [[maybe_unused]] long e, [[maybe_unused]] long f)

#define HCASIM_NEXT(name)                                               \
    [] {                                                                \
        static Function next = nullptr;                                 \
        if (next == nullptr) {                                          \
            next = reinterpret_cast<Function>(dlsym(RTLD_NEXT, #name)); \
        }                                                               \
        return next;                                                    \
    }()

// A handler that runs while its thread is parked has no baton, so its calls go straight to the kernel.
inline bool sees_only_library_calls() {
    return process.block != nullptr && !process.trapping &&
           (thread.slot == nullptr || thread.slot->turn == protocol::Turn::thread);
}

inline long with_errno(long result) {
    if (failed(result)) {
        errno = static_cast<int>(-result);
        return -1;
    }
    return result;
}

}  // namespace hcasim::preload
