#include "host/kernel/uverbs/objects.h"

#include <algorithm>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/kernel/uverbs/xrc.h"

namespace hcasim::host {

MemoryRegion::MemoryRegion(std::shared_ptr<ProtectionDomain> pd, Translation translation,
                           std::uint32_t access)
    : VerbsObject(pd->adapter),
      pd(std::move(pd)),
      translation(std::move(translation)),
      access(access),
      mpt(adapter.mpts, this, "regions (max_mr)") {
    adapter.firmware.sw2hw_mpt(mpt_entry());
}

MemoryRegion::~MemoryRegion() {
    if (in_adapter) {
        adapter.firmware.hw2sw_mpt(key());
    }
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

MemoryWindow::MemoryWindow(std::shared_ptr<ProtectionDomain> pd, model::MptEntry::Kind kind)
    : VerbsObject(pd->adapter), pd(std::move(pd)), mpt(adapter.windows, this, "memory windows") {
    model::MptEntry entry;
    entry.kind = kind;
    entry.key = key();
    entry.pd = this->pd->pdn.get();
    adapter.firmware.sw2hw_mpt(std::move(entry));
}

MemoryWindow::~MemoryWindow() {
    adapter.firmware.hw2sw_mpt(key());
}

KernelCq::KernelCq(KernelAdapter& adapter, const std::weak_ptr<EventFile>& channel,
                   const std::weak_ptr<EventFile>& async_file, std::uint64_t user_handle)
    : VerbsObject(adapter),
      cqn(adapter.cqs, this, "CQs (max_cq)"),
      completion_events(channel, user_handle),
      async_events(async_file, user_handle) {}

KernelCq::~KernelCq() {
    if (in_adapter) {
        adapter.firmware.hw2sw_cq(cqn.get());
    }
}

std::uint32_t KernelCq::recorded_consumer_index() const {
    card::CqRecord words{};
    return adapter.memory.read(record.address(), &words, sizeof words) ? words.consumer_index() : 0;
}

std::optional<model::CompletionEntry> KernelCq::valid_entry(std::uint32_t index) const {
    std::array<std::uint8_t, model::CompletionEntry::largest_slot> slot{};
    return adapter.memory.read(ring.address() + std::uint64_t{index & (slots - 1)} * entry_size, slot.data(),
                               entry_size)
               ? adapter.family.decode_cqe(slot.data(), entry_size, card::owner_bit(index, slots))
               : std::nullopt;
}

KernelSrq::KernelSrq(std::shared_ptr<ProtectionDomain> pd, const card::ReceiveQueueGrant& shape,
                     const std::weak_ptr<EventFile>& async_file, std::uint64_t user_handle)
    : VerbsObject(pd->adapter),
      pd(std::move(pd)),
      srqn(adapter.srqs, this, "SRQs (max_srq)"),
      async_events(async_file, user_handle),
      shape(shape),
      receives(shape.slots) {}

KernelSrq::~KernelSrq() {
    if (in_adapter) {
        adapter.firmware.hw2sw_srq(srqn.get());
    }
}

bool KernelSrq::uses(const VerbsObject* other) const {
    return other == pd.get() || other == xrc_domain.get() || other == xrc_cq.get();
}

KernelQp::KernelQp(std::shared_ptr<ProtectionDomain> pd, const QpShape& shape,
                   const std::weak_ptr<EventFile>& async_file, std::uint64_t user_handle)
    : VerbsObject(pd->adapter),
      pd(std::move(pd)),
      qpn(shape.service == model::Service::xrc_target ? adapter.xrc_targets : adapter.qps, this,
          "QPs (max_qp)"),
      async_events(async_file, user_handle),
      shape(shape),
      sends(std::max(shape.send.slots, 1U), shape.send.stride),
      receives(std::max(shape.receive.slots, 1U)) {
    ++adapter.user_qps;
}

KernelQp::~KernelQp() {
    --adapter.user_qps;
    adapter.connected_qps -= was_connected ? 1 : 0;
    while (!memberships.empty()) {
        leave(Membership(memberships.back()));
    }
    if (in_adapter) {
        adapter.firmware.destroy_qp(qpn.get());
    }
}

bool KernelQp::uses(const VerbsObject* other) const {
    return other == pd.get() || other == send_cq.get() || other == receive_cq.get() || other == srq.get();
}

void KernelQp::raise(std::uint32_t event) {
    async_events.raise(event);
    for (XrcTargetOpening* opening : openings) {
        opening->async_events.raise(event);
    }
}

void KernelQp::join(const Membership& membership) {
    if (std::find(memberships.begin(), memberships.end(), membership) != memberships.end()) {
        return;
    }
    auto& members = adapter.multicast_members;
    const auto group = members.find(membership.group);
    if (group != members.end()) {
        require(group->second < card::limits::max_mcast_qp_attach, ENOMEM,
                "the group has {} QPs, the limit (max_mcast_qp_attach)", group->second);
    } else {
        require(members.size() < card::limits::max_mcast_groups, ENOMEM,
                "the adapter is in {} groups, the limit (max_mcast_grp)", members.size());
    }
    ++members[membership.group];
    memberships.push_back(membership);
    adapter.firmware.attach_multicast(qpn.get(), membership.group);
}

// The adapter knows a group by its GID alone, so leaving under one LID leaves it under all.
bool KernelQp::leave(const Membership& membership) {
    const auto found = std::find(memberships.begin(), memberships.end(), membership);
    if (found == memberships.end()) {
        return false;
    }
    memberships.erase(found);
    if (--adapter.multicast_members[membership.group] == 0) {
        adapter.multicast_members.erase(membership.group);
    }
    adapter.firmware.detach_multicast(qpn.get(), membership.group);
    return true;
}

}  // namespace hcasim::host
