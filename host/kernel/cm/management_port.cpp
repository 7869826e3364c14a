#include "host/kernel/cm/management_port.h"

#include <cstddef>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "hcasim/ib/headers.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

constexpr std::uint32_t management_qpn = 1;
constexpr std::uint32_t management_qkey = 0x80010000;
constexpr std::uint32_t kernel_uar = card::first_user_uar - 1;
constexpr std::uint32_t kernel_eqn = 0;
// Linux's defaults.
constexpr std::uint32_t send_slots = 128;
constexpr std::uint32_t receive_slots = 512;
constexpr std::uint32_t cq_slots = 1024;

using SendWqe = std::array<std::uint8_t, model::KernelDatagram::stride>;
using CqeSlot = std::array<std::uint8_t, 64>;  // or two, for a family with smaller ones

struct ReceiveBuffer {
    std::array<std::uint8_t, ib::grh_size> grh;
    Datagram datagram;
};

// All that the port shares with the adapter.
struct PortMemory {
    std::array<SendWqe, send_slots> send_ring;
    std::array<card::DataSegment, receive_slots> receive_ring;
    std::array<CqeSlot, cq_slots> cq_ring;
    std::array<Datagram, send_slots> send_buffers;
    std::array<ReceiveBuffer, receive_slots> receive_buffers;
    card::CqRecord cq_record;
    card::ReceiveRecord receive_record;
};

constexpr std::size_t receive_buffer_offset(std::uint32_t index) {
    return offsetof(PortMemory, receive_buffers) + index % receive_slots * sizeof(ReceiveBuffer);
}

constexpr std::uint8_t log_of(std::size_t value) {
    return static_cast<std::uint8_t>(card::ceil_log2(value));
}

card::DataSegment untranslated(model::BusAddress address, std::uint32_t size) {
    return {card::Be32(size), card::Be32(card::reserved_lkey), card::Be64(address)};
}

}  // namespace

template <typename Value>
void ManagementPort::store(std::size_t offset, const Value& value) {
    adapter_.memory.write(memory_.address() + offset, &value, sizeof value);
}

template <typename Value>
Value ManagementPort::load(std::size_t offset) const {
    Value value{};
    adapter_.memory.read(memory_.address() + offset, &value, sizeof value);
    return value;
}

void ManagementPort::fill_ring(std::size_t offset, std::size_t bytes) {
    const std::vector<std::uint8_t> unused(bytes, adapter_.family.unused_fill(false));
    adapter_.memory.write(memory_.address() + offset, unused.data(), bytes);
}

ManagementPort::ManagementPort(KernelAdapter& adapter, Receiver receiver)
    : adapter_(adapter),
      receiver_(std::move(receiver)),
      memory_(adapter.memory.allocate(sizeof(PortMemory))) {
    require(static_cast<bool>(memory_), ENOMEM, "there is no memory for the queues of QP 1");
    fill_ring(offsetof(PortMemory, send_ring), sizeof(PortMemory::send_ring));
    fill_ring(offsetof(PortMemory, cq_ring), sizeof(PortMemory::cq_ring));
    // Each slot keeps its buffer, so posting it again takes only the doorbell record.
    for (std::uint32_t slot = 0; slot < receive_slots; ++slot) {
        store(offsetof(PortMemory, receive_ring) + slot * sizeof(card::DataSegment),
              untranslated(memory_.address() + receive_buffer_offset(slot), sizeof(ReceiveBuffer)));
    }
    publish_receives();
    create_queues();
    adapter_.interrupts.on_management_completion = [this] { poll(); };
    poll();
}

void ManagementPort::create_queues() {
    const model::BusAddress base = memory_.address();
    model::CqContext cq;
    cq.ring = base + offsetof(PortMemory, cq_ring);
    cq.doorbell_record = base + offsetof(PortMemory, cq_record);
    cq.log_size = log_of(cq_slots);
    cq.entry_size = adapter_.family.traits.cqe_bytes;
    cq.uar = kernel_uar;
    cq.eqn = kernel_eqn;
    adapter_.firmware.sw2hw_cq(management_cqn, cq);

    model::QpContext qp;
    qp.service = model::Service::ud;
    qp.uar = kernel_uar;
    qp.send_cqn = qp.receive_cqn = management_cqn;
    const std::size_t stride = adapter_.family.traits.counts_chunks ? card::wqe_chunk : sizeof(SendWqe);
    qp.send_ring = {base + offsetof(PortMemory, send_ring), log_of(sizeof(PortMemory::send_ring) / stride),
                    log_of(stride)};
    qp.receive_ring = {base + offsetof(PortMemory, receive_ring), log_of(receive_slots),
                       log_of(sizeof(card::DataSegment))};
    qp.doorbell_record = base + offsetof(PortMemory, receive_record);
    qp.privileged = true;
    adapter_.firmware.create_qp(management_qpn, qp);

    model::QpAttributes attributes;
    attributes.qkey = management_qkey;
    for (const auto state : {model::QpState::init, model::QpState::rtr, model::QpState::rts}) {
        adapter_.firmware.modify_qp(management_qpn, state, attributes);
    }
}

// The core is free for other work until the kernel's thread runs.
void ManagementPort::work_on_message(std::function<void()> then) {
    adapter_.cluster.schedule(
        adapter_.cluster.now() + adapter_.parameters.device.cm_worker, [this, then = std::move(then)] {
            auto& core = adapter_.node.cores()[adapter_.interrupts.core_of(kernel_eqn)];
            adapter_.cluster.schedule(core.run_handler(adapter_.cluster.now(), adapter_.costs.cm_message()),
                                      then);
        });
}

void ManagementPort::send(const Datagram& datagram, const Location& destination) {
    work_on_message([this, datagram, destination, wanted = adapter_.cluster.now()] {
        waiting_.push_back({datagram, destination, wanted, adapter_.cluster.now()});
        post_waiting_sends();
    });
}

void ManagementPort::post_waiting_sends() {
    for (; !waiting_.empty() && sends_posted_ - sends_completed_ < send_slots; waiting_.pop_front()) {
        post_send(waiting_.front());
    }
}

void ManagementPort::post_send(const Outgoing& outgoing) {
    const std::uint32_t index = sends_posted_++;
    const std::size_t buffer = offsetof(PortMemory, send_buffers) + index % send_slots * sizeof(Datagram);
    store(buffer, outgoing.datagram);

    model::KernelDatagram datagram{management_qpn,
                                   kernel_uar,
                                   index,
                                   send_slots,
                                   {outgoing.destination.lid},
                                   management_qpn,
                                   management_qkey,
                                   untranslated(memory_.address() + buffer, sizeof(Datagram))};
    if (adapter_.is_ethernet()) {
        datagram.path.global = true;
        datagram.path.gid_index = adapter_.default_gid_index();
        datagram.path.hop_limit = ethernet_hop_limit;
        datagram.path.dgid = outgoing.destination.gid;
    }
    SendWqe wqe{};
    const model::RegisterWrite doorbell = adapter_.family.build_wqe(datagram, wqe.data());
    store(offsetof(PortMemory, send_ring) + index % send_slots * sizeof wqe, wqe);

    trace(stage::cm_send, request_id(adapter_.lid, WorkQueue::send, management_qpn, index), outgoing.queued,
          outgoing.prepared);
    adapter_.write_register(adapter_.cluster.now(), doorbell);
}

void ManagementPort::publish_receives() {
    store(offsetof(PortMemory, receive_record), card::ReceiveRecord::of(receives_completed_ + receive_slots));
}

void ManagementPort::poll() {
    std::uint32_t index = sends_completed_ + receives_completed_;
    const std::uint32_t size = adapter_.family.traits.cqe_bytes;
    for (;; ++index) {
        const auto slot = load<CqeSlot>(offsetof(PortMemory, cq_ring) + std::size_t{index % cq_slots} * size);
        const auto cqe = adapter_.family.decode_cqe(slot.data(), size, card::owner_bit(index, cq_slots));
        if (!cqe) {
            break;
        }
        if (cqe->kind == model::CompletionEntry::Kind::send) {
            ++sends_completed_;
        } else {
            take_receive(*cqe);
        }
    }
    store(offsetof(PortMemory, cq_record), card::Be32(index & card::mask_24_bits));
    adapter_.write_register(
        adapter_.cluster.now(),
        adapter_.family.arm_cq(kernel_uar, {management_cqn, index, card::ArmCommand::any, arm_sequence_++}));
    publish_receives();
    post_waiting_sends();
}

void ManagementPort::take_receive(const model::CompletionEntry& cqe) {
    const std::uint32_t index = receives_completed_++;
    if (cqe.is_error() || cqe.byte_count != sizeof(ReceiveBuffer)) {
        return;
    }
    work_on_message([this, index, arrived = adapter_.cluster.now(),
                     buffer = load<ReceiveBuffer>(receive_buffer_offset(index)), source = cqe.source_lid] {
        trace(stage::cm_receive, request_id(adapter_.lid, WorkQueue::receive, management_qpn, index), arrived,
              adapter_.cluster.now());
        receiver_(buffer.datagram, source);
    });
}

void ManagementPort::trace(const Stage& stage, RequestId request, Time queued, Time ended) const {
    if (adapter_.probes != nullptr) {
        const Resource core = adapter_.cpu(adapter_.interrupts.core_of(kernel_eqn));
        const Time started = ended - adapter_.costs.cm_message();
        adapter_.probes->record({stage, core, request, RequestId::none, queued, started, ended, 0, {}});
    }
}

}  // namespace hcasim::host::cm
