// The ways in which programs wait for a word of memory.
#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace guest {

struct Mailbox {
    static constexpr std::size_t slot_size = 64;

    volatile std::uint8_t* slots;
    ibv_cq* idle_cq;

    volatile std::uint8_t& slot(std::size_t index) const { return slots[index * slot_size]; }
};

struct WaitShape {
    // Returns once one of the first `slots` is not zero.
    void (*wait)(const Mailbox& box);
    std::size_t slots = 1;
};

const std::map<std::string, WaitShape>& wait_shapes();

}  // namespace guest
