// The objects that programs create. Each exists in the adapter from its construction to its destruction, and
// holds its number, its pins, and the objects that it uses.
#pragma once

#include <rdma/ib_user_verbs.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hcasim/card/grants.h"
#include "hcasim/card/work.h"
#include "host/kernel/driver/adapter.h"
#include "host/kernel/event_file.h"
#include "host/memory/future_stores.h"

namespace hcasim::host {

struct VerbsObject {
    explicit VerbsObject(KernelAdapter& adapter) : adapter(adapter) {}
    VerbsObject(const VerbsObject&) = delete;
    VerbsObject& operator=(const VerbsObject&) = delete;
    virtual ~VerbsObject() = default;

    // As a program can recognise it, such as "QP 0x48".
    virtual std::string name() const = 0;
    // Whether it keeps the other from being destroyed.
    virtual bool uses(const VerbsObject* /*other*/) const { return false; }

    KernelAdapter& adapter;
    RequestId latest_post = RequestId::none;  // for traces
};

struct ProtectionDomain final : VerbsObject {
    explicit ProtectionDomain(KernelAdapter& adapter)
        : VerbsObject(adapter), pdn(adapter.pds, this, "PDs (max_pd)") {}

    std::string name() const override { return "the PD"; }

    NumberPool<ProtectionDomain>::Lease pdn;
};

struct MemoryRegion final : VerbsObject {
    struct Translation {
        Pin pages;
        std::uint64_t iova = 0;
        std::uint64_t length = 0;
        bool writable = false;
    };

    MemoryRegion(std::shared_ptr<ProtectionDomain> pd, Translation translation, std::uint32_t access);
    ~MemoryRegion() override;

    std::string name() const override { return fmt::format("the region with lkey {:#x}", key()); }
    bool uses(const VerbsObject* other) const override { return other == pd.get(); }
    std::uint32_t key() const { return mpt.get() << 8; }
    model::MptEntry mpt_entry() const;

    std::shared_ptr<ProtectionDomain> pd;
    Translation translation;
    std::uint32_t access;
    NumberPool<MemoryRegion>::Lease mpt;
    bool in_adapter = true;
};

// WQEs bind and invalidate it, so only the adapter knows its range and the tag of its key.
struct MemoryWindow final : VerbsObject {
    MemoryWindow(std::shared_ptr<ProtectionDomain> pd, model::MptEntry::Kind kind);
    ~MemoryWindow() override;

    std::string name() const override { return fmt::format("the window whose first rkey was {:#x}", key()); }
    bool uses(const VerbsObject* other) const override { return other == pd.get(); }
    std::uint32_t key() const { return mpt.get() << 8; }

    std::shared_ptr<ProtectionDomain> pd;
    NumberPool<MemoryWindow>::Lease mpt;
};

struct XrcOpening;

// The queues below are created in the adapter by their commands, which set `in_adapter` once they have.

struct KernelCq final : VerbsObject {
    KernelCq(KernelAdapter& adapter, const std::weak_ptr<EventFile>& channel,
             const std::weak_ptr<EventFile>& async_file, std::uint64_t user_handle);
    ~KernelCq() override;

    std::string name() const override { return fmt::format("CQ {:#x}", cqn.get()); }
    // Both read the program's memory.
    std::uint32_t recorded_consumer_index() const;
    std::optional<model::CompletionEntry> valid_entry(std::uint32_t index) const;

    NumberPool<KernelCq>::Lease cqn;
    EventSource completion_events;
    EventSource async_events;
    std::uint32_t slots = 0;
    std::uint32_t entry_size = 0;
    Pin ring;
    Pin record;
    bool in_adapter = false;
    std::uint32_t polled = 0;  // for traces: the consumer index, as of the latest replayed poll
};

struct KernelSrq final : VerbsObject {
    KernelSrq(std::shared_ptr<ProtectionDomain> pd, const card::ReceiveQueueGrant& shape,
              const std::weak_ptr<EventFile>& async_file, std::uint64_t user_handle);
    ~KernelSrq() override;

    std::string name() const override { return fmt::format("SRQ {:#x}", srqn.get()); }
    bool uses(const VerbsObject* other) const override;

    std::shared_ptr<ProtectionDomain> pd;
    std::shared_ptr<XrcOpening> xrc_domain;  // both for an XRC SRQ only
    std::shared_ptr<KernelCq> xrc_cq;
    NumberPool<KernelSrq>::Lease srqn;
    EventSource async_events;
    card::ReceiveQueueGrant shape;
    ReceiveRecordFilter receives;
    Pin ring;
    Pin record;
    bool in_adapter = false;
    // For traces: a CQE names a slot, and a request is named by its place among the posts.
    std::uint32_t head_slot = 0;
    std::vector<std::uint32_t> sequence_in_slot;
};

struct XrcTargetOpening;

struct KernelQp final : VerbsObject {
    struct Membership {
        model::Gid group;
        std::uint16_t lid;

        bool operator==(const Membership& other) const { return group == other.group && lid == other.lid; }
    };

    KernelQp(std::shared_ptr<ProtectionDomain> pd, const QpShape& shape,
             const std::weak_ptr<EventFile>& async_file, std::uint64_t user_handle);
    ~KernelQp() override;

    std::string name() const override { return fmt::format("QP {:#x}", qpn.get()); }
    bool uses(const VerbsObject* other) const override;
    // Tells its owner or, for an XRC target, everyone who has it open.
    void raise(std::uint32_t event);
    void join(const Membership& membership);
    // False if it was no member.
    bool leave(const Membership& membership);

    std::shared_ptr<ProtectionDomain> pd;
    std::shared_ptr<KernelCq> send_cq;
    std::shared_ptr<KernelCq> receive_cq;
    std::shared_ptr<KernelSrq> srq;
    NumberPool<KernelQp>::Lease qpn;
    EventSource async_events;
    QpShape shape;
    const Context* owner = nullptr;
    OwnerBitFilter sends;  // counts the posts in either family
    ReceiveRecordFilter receives;
    Pin send_ring;
    Pin receive_ring;
    Pin record;
    bool in_adapter = false;
    bool was_connected = false;
    std::vector<Membership> memberships;
    std::vector<XrcTargetOpening*> openings;
    std::uint32_t receives_polled = 0;  // for traces
    // How far the send ring has been read, to find posts that no verb made, and to name the request of a CQE.
    struct {
        std::uint32_t slot = 0;
        std::uint32_t rung = 0;  // the end of the latest doorbell's WQE
        std::uint32_t posts = 0;
        std::vector<std::uint32_t> sequence_in_slot;
    } followed;

    // As transitions have set them. Held by pointer, since the struct ends in a flexible array.
    std::unique_ptr<ib_uverbs_query_qp_resp> attributes = std::make_unique<ib_uverbs_query_qp_resp>();
};

}  // namespace hcasim::host
