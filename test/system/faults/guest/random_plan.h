// The operations of the random test. Both ends draw the same ones from the seed.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <vector>

#include "hcasim/dice.h"

namespace guest {

inline constexpr std::uint32_t random_qps = 24;
inline constexpr std::uint32_t operations_per_round = 32;  // of each QP
inline constexpr std::uint32_t most_pieces = 6;
inline constexpr std::uint32_t most_inline = 200;
inline constexpr std::uint32_t longest_message = 1 << 15;
// In a round, each operation has a slot of its own at each end.
inline constexpr std::uint32_t slot_size = longest_message + 256;
inline constexpr std::uint8_t untouched = 0xee;

// How a message lies in a slot: in pieces, with gaps that must stay as they are.
struct Layout {
    struct Piece {
        std::uint32_t offset;
        std::uint32_t length;
    };

    std::vector<Piece> pieces;
    std::uint32_t extent = 0;

    // The slot, with the start of `message` spread over the pieces.
    std::vector<std::uint8_t> image(const std::vector<std::uint8_t>& message) const;
    std::vector<ibv_sge> list(const std::uint8_t* slot, std::uint32_t lkey) const;
};

struct Operation {
    ibv_wr_opcode opcode = IBV_WR_SEND;
    unsigned flags = 0;
    std::uint32_t immediate = 0;
    std::vector<std::uint8_t> message;  // for an atomic, the value that it must find
    Layout local;
    Layout remote;
    std::uint64_t compare_or_add = 0;
    std::uint64_t swap = 0;

    bool is_atomic() const {
        return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
    }
    bool is_local() const { return opcode == IBV_WR_BIND_MW || opcode == IBV_WR_LOCAL_INV; }
    bool is_send() const {
        return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_SEND_WITH_INV;
    }
    bool fetches() const { return opcode == IBV_WR_RDMA_READ || is_atomic(); }
    bool takes_receive() const { return is_send() || opcode == IBV_WR_RDMA_WRITE_WITH_IMM; }
};

// One QP's operations, round after round.
class RandomPlan {
public:
    RandomPlan(std::uint64_t seed, std::uint32_t qp) : dice_(seed * random_qps + qp), mtu_(256U << qp % 5) {}

    std::vector<Operation> next_round();
    // All of a QP's atomics work on one word, so their results show the order, and that each ran once.
    std::uint64_t counter() const { return counter_; }

private:
    std::uint32_t draw(std::uint32_t bound) { return static_cast<std::uint32_t>(dice_.below(bound)); }
    std::uint32_t draw_size();
    Layout draw_layout(std::uint32_t size, std::uint32_t most, bool allows_empty);
    void fill_atomic(Operation& operation);
    void fill_transfer(Operation& operation);

    hcasim::Dice dice_;
    std::uint32_t mtu_;
    std::uint64_t counter_ = 0;
    bool window_is_bound_ = false;
};

}  // namespace guest
