#pragma once

#include <infiniband/verbs.h>

#include <atomic>
#include <cstdint>

#include "hcasim/mlx4/cqe.h"
#include "provider/context.h"

namespace hcasim::provider {

class CqeRing {
public:
    CqeRing(std::uint32_t slots, std::uint32_t entry_size)
        : memory_(Mapping::for_dma(std::size_t{slots} * entry_size)),
          slots_(slots),
          entry_size_(entry_size) {}

    const void* data() const { return memory_.data(); }
    std::uint32_t slots() const { return slots_; }

    // Entry `index`, if the adapter has written it.
    const mlx4::Cqe* valid_entry(std::uint32_t index) const;
    // Stores a valid entry.
    void put(std::uint32_t index, mlx4::Cqe cqe);

private:
    mlx4::Cqe& entry(std::uint32_t index) const;

    Mapping memory_;
    std::uint32_t slots_;
    std::uint32_t entry_size_;
};

// An ibv_cq_ex starts with the fields of an ibv_cq, and libibverbs casts between the two.
class UserCq : public ibv_cq_ex {
public:
    UserCq(ibv_context* device, int entries, const ibv_comp_channel* events, int vector, bool timestamps);

    static UserCq& of(ibv_cq* cq) { return of(reinterpret_cast<ibv_cq_ex*>(cq)); }
    static UserCq& of(ibv_cq_ex* cq) { return *static_cast<UserCq*>(cq); }

    int poll(int wanted, ibv_wc* completions);

    // Polling an entry at a time. The lock is held from a successful start until the end.
    int start_batch();
    int advance_batch();
    void end_batch();
    const ibv_wc& current() const { return current_; }
    std::uint64_t current_timestamp() const { return current_timestamp_; }

    void arm(mlx4::ArmCommand command);
    void count_event() { ++arm_sequence_; }

    void resize(int entries);
    // For a QP that was reset or destroyed. The other entries keep their order.
    void discard_entries_of(const UserQp& qp);
    // Likewise for an XRC SRQ.
    void discard_entries_of(const UserSrq& srq);

private:
    bool complete(const mlx4::Cqe& entry, ibv_wc& completion);
    template <typename Predicate>
    void discard_entries_if(Predicate is_discarded);
    std::uint32_t end_index() const;
    void consume_up_to(std::uint32_t index);

    UserContext& driver_;
    CqeRing ring_;
    DoorbellRecord record_;
    std::uint32_t cqn_ = 0;
    SpinLock lock_;
    std::atomic<std::uint32_t> consumer_index_ = 0;  // arming reads these two without the lock
    std::atomic<std::uint32_t> arm_sequence_ = 1;
    ibv_wc current_{};
    std::uint64_t current_timestamp_ = 0;
};

}  // namespace hcasim::provider
