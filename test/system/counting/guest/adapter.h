// These cases also run natively, where there is no adapter, so that the results can be compared.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

#include "test/kit/guest.h"

namespace guest {

inline bool open_adapter_if_any() {
    ibv_device** devices = ibv_get_device_list(nullptr);
    return devices != nullptr && devices[0] != nullptr && ibv_open_device(devices[0]) != nullptr;
}

// Each step depends on the last.
inline std::uint64_t churn(std::uint64_t seed, long steps = 1'000'000) {
    for (long step = 0; step < steps; ++step) {
        seed = seed * 6364136223846793005U + (seed >> 29);
        asm volatile("" : "+r"(seed));
    }
    return seed;
}

// Where instructions are not counted, the simulated clock stands still while a thread computes.
inline void require_time_to_pass() {
    const std::int64_t began = now_ns();
    churn(1, 100'000);
    REQUIRE(now_ns() - began > 20'000);
}

// Ends by checking that the process is still counted.
#define COUNTED_CASE(name)                                                 \
    static void body_##name([[maybe_unused]] const std::string& argument); \
    GUEST_CASE(name) {                                                     \
        guest::open_adapter_if_any();                                      \
        body_##name(argument);                                             \
        guest::require_time_to_pass();                                     \
    }                                                                      \
    static void body_##name([[maybe_unused]] const std::string& argument)

inline void report_bits(const char* name, std::uint64_t value) {
    report(name, static_cast<std::int64_t>(value));
}

}  // namespace guest
