// Leads from the QPN in a CQE to its QP.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace hcasim::provider {

struct QueuePair;

// Polls look up without a lock: a QP is entered before it can have a CQE, and removed after its last is gone.
class QpTable {
public:
    // `size` is a power of two. No two QPNs of an adapter are equal modulo it.
    explicit QpTable(std::uint32_t size) : mask_(size - 1), blocks_(mask_ / block_size + 1) {}

    QueuePair* find(std::uint32_t qpn) const {
        const auto& block = blocks_[(qpn & mask_) / block_size];
        return block ? (*block)[(qpn & mask_) % block_size] : nullptr;
    }

    void add(std::uint32_t qpn, QueuePair* qp) {
        const std::lock_guard guard(mutex_);
        auto& block = blocks_[(qpn & mask_) / block_size];
        if (!block) {
            block = std::make_unique<Block>();
        }
        (*block)[(qpn & mask_) % block_size] = qp;
    }

    // Another thread may have been given the number already.
    void remove(std::uint32_t qpn, const QueuePair* qp) {
        const std::lock_guard guard(mutex_);
        if (find(qpn) == qp) {
            (*blocks_[(qpn & mask_) / block_size])[(qpn & mask_) % block_size] = nullptr;
        }
    }

private:
    static constexpr std::uint32_t block_size = 512;
    using Block = std::array<QueuePair*, block_size>;

    std::uint32_t mask_;
    std::vector<std::unique_ptr<Block>> blocks_;
    std::mutex mutex_;
};

}  // namespace hcasim::provider
