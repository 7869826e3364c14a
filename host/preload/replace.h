// How a function of the C library is replaced.
#pragma once

#include <dlfcn.h>

#include <cerrno>

#include "host/preload/syscall.h"
#include "host/preload/thread.h"

namespace hcasim::preload {

// Every replaced function takes at most six words. Declaring them so, under a name of our own, spares
// matching each of the library's prototypes.
using Function = long (*)(long, long, long, long, long, long);

struct Replaced {
    const char* name;
    Function next;
};

// The linker gathers the entries of this section into one table.
#define HCASIM_REPLACE(name)                                                                           \
    __attribute__((section("hcasim_replaced"), used)) static Replaced replaced_##name{#name, nullptr}; \
    HCASIM_EXPORT long replace_##name(long, long, long, long, long, long) asm(#name);                  \
    long replace_##name([[maybe_unused]] long a, [[maybe_unused]] long b, [[maybe_unused]] long c,     \
                        [[maybe_unused]] long d, [[maybe_unused]] long e, [[maybe_unused]] long f)

#define HCASIM_NEXT(name) next_of(replaced_##name)

inline Function next_of(Replaced& replaced) {
    if (replaced.next == nullptr) {
        replaced.next = reinterpret_cast<Function>(dlsym(RTLD_NEXT, replaced.name));
    }
    return replaced.next;
}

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
