// What is to go wrong in a run. The same plan and seed strike the same packets at the same moments.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hcasim/time.h"

namespace hcasim {

// Loses or delays the packets that `node` sends, or that any node does.
struct PacketFault {
    std::optional<int> node;
    double rate = 1;
    std::uint64_t nth = 0;      // if not 0, only that one, counting from 1
    std::optional<Time> delay;  // without one, the packet is lost
};

// Strikes every adapter of a node.
struct Outage {
    enum class Kind : std::uint8_t { port_down, fatal };

    Kind kind = Kind::port_down;
    int node = 0;
    Time at = never;
    std::uint64_t after_packets = 0;  // if not 0, once the whole fabric has sent that many
    Time length = never;
};

struct FaultPlan {
    std::uint64_t seed = 1;
    std::vector<PacketFault> packets;
    std::vector<Outage> outages;
    Time jitter{};  // the most that a host adds to a call

    bool touches_fabric() const { return !packets.empty() || !outages.empty(); }
    bool empty() const { return !touches_fabric() && jitter == Time{}; }
};

// What came of a plan.
struct FaultTally {
    std::uint64_t packets = 0;
    std::uint64_t lost = 0;
    std::uint64_t delayed = 0;
    std::uint64_t outages = 0;
};

}  // namespace hcasim
