// Leads from the number in a CQE to its QP or SRQ.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace hcasim::provider {

// Polls look up without a lock: a queue is entered before it can have a CQE, and removed after its last is
// gone.
template <typename Queue>
class NumberTable {
public:
    // `size` is a power of two. No two numbers of an adapter are equal modulo it.
    explicit NumberTable(std::uint32_t size) : mask_(size - 1), blocks_(mask_ / block_size + 1) {}

    Queue* find(std::uint32_t number) const {
        const auto& block = blocks_[(number & mask_) / block_size];
        return block ? (*block)[(number & mask_) % block_size] : nullptr;
    }

    void add(std::uint32_t number, Queue* queue) {
        const std::lock_guard guard(mutex_);
        auto& block = blocks_[(number & mask_) / block_size];
        if (!block) {
            block = std::make_unique<Block>();
        }
        (*block)[(number & mask_) % block_size] = queue;
    }

    // Another thread may have been given the number already.
    void remove(std::uint32_t number, const Queue* queue) {
        const std::lock_guard guard(mutex_);
        if (find(number) == queue) {
            (*blocks_[(number & mask_) / block_size])[(number & mask_) % block_size] = nullptr;
        }
    }

private:
    static constexpr std::uint32_t block_size = 512;
    using Block = std::array<Queue*, block_size>;

    std::uint32_t mask_;
    std::vector<std::unique_ptr<Block>> blocks_;
    std::mutex mutex_;
};

}  // namespace hcasim::provider
