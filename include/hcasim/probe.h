// What the model and the host tell observers. Nothing may flow back: a probe never changes a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "hcasim/origin.h"
#include "hcasim/stage.h"
#include "hcasim/time.h"

namespace hcasim {

// Names one work request. It is built from what both driver and adapter know, so no channel carries it.
// From the top, it holds a LID of 16 bits, a WorkQueue of 2, a queue's number of 24 and a sequence of 28.
enum class RequestId : __uint128_t { none = 0 };

enum class WorkQueue : std::uint8_t { send = 1, receive = 2, shared_receive = 3 };

// `queue_number` is the QPN or SRQN, and `sequence` counts the queue's WQEs from 0.
constexpr RequestId request_id(std::uint16_t lid, WorkQueue queue, std::uint32_t queue_number,
                               std::uint32_t sequence) {
    return RequestId{__uint128_t{lid} << 54 | std::uint64_t{static_cast<std::uint8_t>(queue)} << 52 |
                     std::uint64_t{queue_number & 0xffffffU} << 28 | (sequence & 0xfffffffU)};
}

constexpr std::uint16_t lid_of(RequestId request) {
    return static_cast<std::uint16_t>(static_cast<__uint128_t>(request) >> 54);
}
constexpr WorkQueue queue_of(RequestId request) {
    return static_cast<WorkQueue>(static_cast<std::uint64_t>(request) >> 52 & 3);
}
constexpr std::uint32_t queue_number_of(RequestId request) {
    return static_cast<std::uint64_t>(request) >> 28 & 0xffffffU;
}
constexpr std::uint32_t sequence_of(RequestId request) {
    return static_cast<std::uint64_t>(request) & 0xfffffffU;
}

enum class Block : std::uint8_t {
    cpu,  // unit: the core
    pcie_down,
    pcie_up,
    host_memory,
    doorbell,
    wqe_fetch,
    processing_unit,  // unit: which one
    cache,
    gather,
    transport,
    scatter,
    cq,
    eq,
    msix,
    link,
    fabric_switch,  // unit: the output port
    // These are a program's, and no hardware. Their unit counts the node's threads.
    thread,
    sample,
    span,
};

constexpr bool is_of_program(Block block) {
    return block == Block::thread || block == Block::sample || block == Block::span;
}

struct Resource {
    std::uint16_t node = 0;
    std::uint8_t adapter = 0;
    Block block = Block::cpu;
    std::uint16_t unit = 0;
};

// Bytes that a decoder may show. They are valid only during ProbeSink::record.
struct Evidence {
    // The plain send_wqe and cqe are an mlx4's.
    enum class Kind : std::uint8_t { none, send_wqe, receive_wqe, packet, cqe, eqe, mlx5_send_wqe, mlx5_cqe };
    Kind kind = Kind::none;
    const std::uint8_t* data = nullptr;
    std::size_t size = 0;
};

// One stay of one request at one resource: it waited from `queued`, and was served from `started`.
struct Probe {
    const char* stage = "";  // one of hcasim/stage.h
    Resource resource;
    RequestId request = RequestId::none;
    RequestId cause = RequestId::none;  // for a receive, the send that consumed it
    Time queued{};
    Time started{};
    Time ended{};
    std::uint32_t bytes = 0;
    Evidence evidence;
    ProgramOrigin origin{};
};

// Records arrive roughly, not strictly, in order of time.
class ProbeSink {
public:
    virtual ~ProbeSink() = default;
    virtual void record(const Probe& probe) = 0;
};

}  // namespace hcasim

// In strict C++, the standard library has no hash for so wide a number.
template <>
struct std::hash<hcasim::RequestId> {
    std::size_t operator()(hcasim::RequestId request) const noexcept {
        return static_cast<std::size_t>(request);
    }
};
