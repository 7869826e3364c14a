// The words of a thread that copied code reads and writes. It reaches them through %fs, and so needs no
// register of the program's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hcasim::preload {

inline constexpr std::size_t most_instructions_in_block = 24;
inline constexpr std::size_t most_accesses_in_block = 2 * most_instructions_in_block;

struct ThreadWords {
    // Each block adds its cost in picoseconds, and leaves the cache, not yet run, unless the sum is negative.
    std::int64_t balance = 0;
    // The program's values of the registers that copied code has borrowed.
    std::uint64_t borrowed = 0;
    std::uint64_t borrowed_rcx = 0;
    std::uint64_t target = 0;  // of an indirect jump

    std::uint64_t exit = 0;  // the Exit by which the thread left the cache
    std::uint64_t program_stack = 0;
    std::uint64_t own_stack = 0;
    std::uint64_t resume_at = 0;

    // The addresses that a watched block has used, in the order of its accesses.
    std::array<std::uint64_t, most_accesses_in_block> addresses{};
};

inline thread_local ThreadWords thread_words;

// The same in every thread.
inline std::int32_t thread_offset(const void* word) {
    return static_cast<std::int32_t>(static_cast<const char*>(word) -
                                     static_cast<const char*>(__builtin_thread_pointer()));
}

}  // namespace hcasim::preload
