// The frame of the cases that post WRITEs without the driver.
#pragma once

#include <cstring>

#include "test/kit/endpoint.h"

namespace guest {

// `write` takes the request's number, moves the first 8 bytes of the buffer, and waits for the completion.
// There are enough requests for the rings to wrap.
template <typename Write>
void time_writes(const Loopback& pair, Write write) {
    constexpr std::uint32_t count = 300;
    const std::int64_t start = now_ns();
    for (std::uint32_t index = 0; index < count; ++index) {
        const std::uint64_t value = index + 1;
        std::memcpy(pair.near.buffer, &value, sizeof value);
        write(index);
        REQUIRE(std::memcmp(pair.far.buffer, &value, sizeof value) == 0);
    }
    report("ns_each", (now_ns() - start) / count);
}

}  // namespace guest
