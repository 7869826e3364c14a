// The real processor under a thread that waits for the baton. No simulated time depends on it.
#pragma once

#if __has_include(<sys/rseq.h>)
#include <sys/rseq.h>
#endif

#include <cstdint>

namespace hcasim {

inline constexpr std::int32_t unknown_cpu = -1;

// Read from where the kernel keeps it for the C library: in a run, sched_getcpu names a simulated core.
inline std::int32_t host_cpu() {
#if __has_include(<sys/rseq.h>)
    const char* area = static_cast<const char*>(__builtin_thread_pointer()) + __rseq_offset;
    const auto cpu = static_cast<std::int32_t>(reinterpret_cast<const volatile rseq*>(area)->cpu_id);
    return __rseq_size > 0 && cpu >= 0 ? cpu : unknown_cpu;
#else
    return unknown_cpu;
#endif
}

constexpr bool may_share_cpu(std::int32_t one, std::int32_t other) {
    return one == other || one < 0 || other < 0;
}

inline void prefetch_to_write(const void* address) {
#if defined(__x86_64__)
    // The compiler would not choose this instruction, though every x86-64 processor that we run on takes it.
    asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(address)));
#else
    __builtin_prefetch(address, 1);
#endif
}

inline void relax_cpu() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

}  // namespace hcasim
