// The hash by which two states of a thread are compared.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hcasim::preload::machine {

inline std::uint64_t mix(std::uint64_t hash, const void* bytes, std::size_t words) {
    for (std::size_t i = 0; i < words; ++i) {
        std::uint64_t word = 0;
        __builtin_memcpy(&word, static_cast<const char*>(bytes) + i * sizeof word, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 29;
    }
    return hash;
}

}  // namespace hcasim::preload::machine
