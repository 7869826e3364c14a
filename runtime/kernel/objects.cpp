#include "runtime/kernel/objects.h"

#include "hcasim/mlx4/doorbell.h"

namespace hcasim::runtime {

MemoryRegion::MemoryRegion(std::shared_ptr<ProtectionDomain> pd, Translation translation,
                           std::uint32_t access)
    : VerbsObject(pd->adapter),
      pd(std::move(pd)),
      translation(std::move(translation)),
      access(access),
      mpt(adapter.mpts, this) {
    adapter.firmware.sw2hw_mpt(mpt_entry());
}

MemoryRegion::~MemoryRegion() {
    adapter.firmware.hw2sw_mpt(key());
}

model::MptEntry MemoryRegion::mpt_entry() const {
    model::MptEntry entry;
    entry.key = key();
    entry.pd = pd->pdn.get();
    entry.access = access;
    entry.iova = translation.iova;
    entry.length = translation.length;
    entry.base = translation.pages.address();
    return entry;
}

CompletionQueue::CompletionQueue(Adapter& adapter, const std::weak_ptr<EventFile>& channel,
                                 const std::weak_ptr<EventFile>& async_file, std::uint64_t user_handle)
    : VerbsObject(adapter),
      cqn(adapter.cqs, this),
      completion_events(channel, user_handle),
      async_events(async_file, user_handle) {}

CompletionQueue::~CompletionQueue() {
    if (in_adapter) {
        adapter.firmware.hw2sw_cq(cqn.get());
    }
}

std::uint32_t CompletionQueue::recorded_consumer_index() const {
    mlx4::CqRecord words{};
    return adapter.memory.read(record.address(), &words, sizeof words) ? words.consumer_index() : 0;
}

std::optional<mlx4::Cqe> CompletionQueue::valid_entry(std::uint32_t index) const {
    mlx4::Cqe cqe{};
    const std::uint64_t entry_end = std::uint64_t{(index & (slots - 1)) + 1} * entry_size;
    if (!adapter.memory.read(ring.address() + entry_end - sizeof cqe, &cqe, sizeof cqe) ||
        cqe.owner() != mlx4::owner_bit(index, slots)) {
        return std::nullopt;
    }
    return cqe;
}

SharedReceiveQueue::SharedReceiveQueue(std::shared_ptr<ProtectionDomain> pd,
                                       const mlx4::ReceiveQueueGrant& shape,
                                       const std::weak_ptr<EventFile>& async_file, std::uint64_t user_handle)
    : VerbsObject(pd->adapter),
      pd(std::move(pd)),
      srqn(adapter.srqs, this),
      async_events(async_file, user_handle),
      shape(shape),
      receives(shape.slots) {}

SharedReceiveQueue::~SharedReceiveQueue() {
    if (in_adapter) {
        adapter.firmware.hw2sw_srq(srqn.get());
    }
}

QueuePair::QueuePair(std::shared_ptr<ProtectionDomain> pd, const Shape& shape,
                     const std::weak_ptr<EventFile>& async_file, std::uint64_t user_handle)
    : VerbsObject(pd->adapter),
      pd(std::move(pd)),
      qpn(adapter.qps, this),
      async_events(async_file, user_handle),
      shape(shape),
      sends(shape.send_slots, shape.send_stride),
      receives(std::max(shape.receive.slots, 1U)) {}

QueuePair::~QueuePair() {
    if (in_adapter) {
        adapter.firmware.destroy_qp(qpn.get());
    }
}

}  // namespace hcasim::runtime
