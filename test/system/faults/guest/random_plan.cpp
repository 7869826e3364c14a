#include "test/system/faults/guest/random_plan.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace guest {

std::vector<std::uint8_t> Layout::image(const std::vector<std::uint8_t>& message) const {
    std::vector<std::uint8_t> slot(extent, untouched);
    std::size_t done = 0;
    for (const Piece& piece : pieces) {
        const std::size_t length = std::min<std::size_t>(piece.length, message.size() - done);
        std::copy_n(message.data() + done, length, slot.data() + piece.offset);
        done += length;
    }
    return slot;
}

std::vector<ibv_sge> Layout::list(const std::uint8_t* slot, std::uint32_t lkey) const {
    std::vector<ibv_sge> list;
    list.reserve(pieces.size());
    for (const Piece& piece : pieces) {
        list.push_back({reinterpret_cast<std::uint64_t>(slot + piece.offset), piece.length, lkey});
    }
    return list;
}

// Every order of magnitude alike, and often just around a multiple of the MTU.
std::uint32_t RandomPlan::draw_size() {
    return draw(8) == 0 ? (1 + draw(3)) * mtu_ + draw(3) - 1 : draw(1U << draw(16));
}

Layout RandomPlan::draw_layout(std::uint32_t size, std::uint32_t most, bool allows_empty) {
    Layout layout;
    for (std::uint32_t left = size == 0 ? draw(2) : 1 + draw(most); left > 0; --left) {
        const std::uint32_t length = left == 1 ? size : draw(size + 1);
        layout.extent += draw(16);
        if (length > 0 || allows_empty) {
            layout.pieces.push_back({layout.extent, length});
        }
        layout.extent += length;
        size -= length;
    }
    layout.extent += 16;
    return layout;
}

void RandomPlan::fill_atomic(Operation& operation) {
    operation.message.resize(sizeof counter_);
    std::memcpy(operation.message.data(), &counter_, sizeof counter_);
    operation.local = {{{8, 8}}, 32};
    if (operation.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        counter_ += operation.compare_or_add = dice_.roll();
        return;
    }
    operation.compare_or_add = counter_ + draw(2);
    operation.swap = dice_.roll();
    counter_ = operation.compare_or_add == counter_ ? operation.swap : counter_;
}

void RandomPlan::fill_transfer(Operation& operation) {
    const std::uint32_t size = draw_size();
    operation.message.resize(size);
    for (std::uint32_t done = 0; done < size; done += sizeof(std::uint64_t)) {
        const std::uint64_t bytes = dice_.roll();
        std::memcpy(&operation.message[done], &bytes, std::min<std::size_t>(sizeof bytes, size - done));
    }
    operation.local = draw_layout(size, most_pieces, !operation.fetches());
    operation.remote = operation.is_send() ? draw_layout(size + draw(2) * draw(64), most_pieces, false)
                                           : Layout{{{draw(16), size}}, size + 32};
    if (!operation.fetches() && size <= most_inline && draw(2) == 0) {
        operation.flags |= IBV_SEND_INLINE;
    }
}

std::vector<Operation> RandomPlan::next_round() {
    constexpr std::array opcodes = {IBV_WR_SEND,       IBV_WR_SEND_WITH_IMM,        IBV_WR_SEND_WITH_INV,
                                    IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,  IBV_WR_RDMA_READ,
                                    IBV_WR_RDMA_READ,  IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_ATOMIC_CMP_AND_SWP,
                                    IBV_WR_BIND_MW};
    std::vector<Operation> round(operations_per_round);
    bool has_invalidated = false;
    for (Operation& operation : round) {
        operation.opcode = opcodes[draw(opcodes.size())];
        // The server binds its window once a round.
        if (operation.opcode == IBV_WR_SEND_WITH_INV && std::exchange(has_invalidated, true)) {
            operation.opcode = IBV_WR_SEND;
        }
        operation.flags = draw(2) == 0 || &operation == &round.back() ? IBV_SEND_SIGNALED : 0;
        operation.flags |= draw(16) == 0 ? IBV_SEND_FENCE : 0;
        operation.immediate = static_cast<std::uint32_t>(dice_.roll());
        if (operation.is_local()) {
            operation.opcode = window_is_bound_ ? IBV_WR_LOCAL_INV : IBV_WR_BIND_MW;
            window_is_bound_ = !window_is_bound_;
        } else if (operation.is_atomic()) {
            fill_atomic(operation);
        } else {
            fill_transfer(operation);
        }
    }
    return round;
}

}  // namespace guest
