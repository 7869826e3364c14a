// A send queue or a receive queue: a ring whose WQEs complete in the order of their posting.
#pragma once

#include <infiniband/verbs.h>

#include <atomic>
#include <cstdint>
#include <vector>

#include "provider/ordering.h"

namespace hcasim::provider {

// `head` and `tail` run freely. Posts move the head under `lock`, and polls the tail under their CQ's lock.
struct UserRing {
    std::uint32_t slot_of(std::uint32_t index) const { return index & (slots - 1); }
    std::uint8_t* wqe(std::uint32_t index) const { return ring + std::size_t{slot_of(index)} * stride; }
    bool is_full() const { return head - tail.load(std::memory_order_acquire) >= max_wr; }
    std::uint32_t room() const { return is_full() ? 0 : max_wr - (head - tail); }

    // Frees the WQEs up to and including `index`, and returns the id of that one.
    std::uint64_t retire(std::uint32_t index) {
        const std::uint64_t id = request_ids[slot_of(index)];
        tail.store(index + 1, std::memory_order_release);
        return id;
    }

    std::uint8_t* ring = nullptr;
    std::uint32_t slots = 0;
    std::uint32_t stride = 0;
    std::uint32_t max_wr = 0;
    std::uint32_t max_sge = 0;
    std::vector<std::uint64_t> request_ids;
    SpinLock lock;
    std::uint32_t head = 0;
    std::atomic<std::uint32_t> tail = 0;
};

template <typename Request>
bool has_at_most_sges(const Request& request, std::uint32_t limit) {
    return static_cast<std::uint32_t>(request.num_sge) <= limit;
}

}  // namespace hcasim::provider
