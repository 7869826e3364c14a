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
    Function own;
    // If not, counted code calls the next function itself.
    bool serves_counted_code;
    Function next;
};

}  // namespace hcasim::preload

// The linker gathers the entries of this section into one table.
extern "C" hcasim::preload::Replaced __start_hcasim_replaced[], __stop_hcasim_replaced[];
asm(".hidden __start_hcasim_replaced, __stop_hcasim_replaced");

namespace hcasim::preload {

#define HCASIM_REPLACEMENT(name, serves_counted_code)                                              \
    HCASIM_EXPORT long replace_##name(long, long, long, long, long, long) asm(#name);              \
    static long own_##name(long, long, long, long, long, long) __attribute__((alias(#name)));      \
    __attribute__((section("hcasim_replaced"), used)) static Replaced replaced_##name{             \
        #name, own_##name, serves_counted_code, nullptr};                                          \
    long replace_##name([[maybe_unused]] long a, [[maybe_unused]] long b, [[maybe_unused]] long c, \
                        [[maybe_unused]] long d, [[maybe_unused]] long e, [[maybe_unused]] long f)
#define HCASIM_REPLACE(name) HCASIM_REPLACEMENT(name, false)
#define HCASIM_REPLACE_ALWAYS(name) HCASIM_REPLACEMENT(name, true)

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
