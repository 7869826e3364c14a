#include "host/kernel/cm/management_port.h"

#include <cstddef>

#include "hcasim/ib/headers.h"
#include "hcasim/mlx4/doorbell.h"
#include "hcasim/mlx4/limits.h"
#include "hcasim/mlx4/wqe.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

constexpr std::uint32_t management_qpn = 1;
constexpr std::uint32_t management_qkey = 0x80010000;
constexpr std::uint32_t kernel_uar = mlx4::first_user_uar - 1;
constexpr std::uint32_t kernel_eqn = 0;
// Linux's defaults.
constexpr std::uint32_t send_slots = 128;
constexpr std::uint32_t receive_slots = 512;
constexpr std::uint32_t cq_slots = 1024;

struct alignas(2 * mlx4::wqe_chunk) SendWqe {
    mlx4::ControlSegment control;
    mlx4::DatagramSegment address;
    mlx4::DataSegment data;
};
constexpr std::uint32_t send_wqe_units = (offsetof(SendWqe, data) + sizeof(SendWqe::data)) / mlx4::wqe_unit;

struct ReceiveBuffer {
    std::array<std::uint8_t, ib::grh_size> grh;
    Datagram datagram;
};

// All that the port shares with the adapter.
struct PortMemory {
    std::array<SendWqe, send_slots> send_ring;
    std::array<mlx4::DataSegment, receive_slots> receive_ring;
    std::array<mlx4::Cqe, cq_slots> cq_ring;
    std::array<Datagram, send_slots> send_buffers;
    std::array<ReceiveBuffer, receive_slots> receive_buffers;
    mlx4::CqRecord cq_record;
    mlx4::ReceiveRecord receive_record;
};

constexpr std::size_t receive_buffer_offset(std::uint32_t index) {
    return offsetof(PortMemory, receive_buffers) + index % receive_slots * sizeof(ReceiveBuffer);
}

constexpr std::uint8_t log_of(std::size_t value) {
    return static_cast<std::uint8_t>(mlx4::ceil_log2(value));
}

mlx4::DataSegment untranslated(model::BusAddress address, std::uint32_t size) {
    return {mlx4::Be32(size), mlx4::Be32(mlx4::reserved_lkey), mlx4::Be64(address)};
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

template <typename Doorbell>
void ManagementPort::ring(const Doorbell& doorbell) {
    adapter_.node.mmio_write(adapter_.index, adapter_.cluster.now(),
                             mlx4::uar_offset(kernel_uar) + Doorbell::offset, &doorbell, sizeof doorbell);
}

ManagementPort::ManagementPort(KernelAdapter& adapter, Receiver receiver)
    : adapter_(adapter),
      receiver_(std::move(receiver)),
      memory_(adapter.memory.allocate(sizeof(PortMemory))) {
    require(static_cast<bool>(memory_), ENOMEM, "there is no memory for the queues of QP 1");
    for (std::uint32_t slot = 0; slot < send_slots; ++slot) {
        store(offsetof(PortMemory, send_ring) + slot * sizeof(SendWqe),
              mlx4::Be32(mlx4::ControlSegment::owner_flag));
    }
    mlx4::Cqe unused{};
    unused.owner_opcode = mlx4::Cqe::owner_flag;
    for (std::uint32_t slot = 0; slot < cq_slots; ++slot) {
        store(offsetof(PortMemory, cq_ring) + slot * sizeof unused, unused);
    }
    // Each slot keeps its buffer, so posting it again takes only the doorbell record.
    for (std::uint32_t slot = 0; slot < receive_slots; ++slot) {
        store(offsetof(PortMemory, receive_ring) + slot * sizeof(mlx4::DataSegment),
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
    cq.entry_size = sizeof(mlx4::Cqe);
    cq.uar = kernel_uar;
    cq.eqn = kernel_eqn;
    adapter_.firmware.sw2hw_cq(management_cqn, cq);

    model::QpContext qp;
    qp.service = model::Service::ud;
    qp.uar = kernel_uar;
    qp.send_cqn = qp.receive_cqn = management_cqn;
    qp.send_ring = {base + offsetof(PortMemory, send_ring), log_of(send_slots), log_of(sizeof(SendWqe))};
    qp.receive_ring = {base + offsetof(PortMemory, receive_ring), log_of(receive_slots),
                       log_of(sizeof(mlx4::DataSegment))};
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
    using Control = mlx4::ControlSegment;
    const std::uint32_t index = sends_posted_++;
    const std::size_t buffer = offsetof(PortMemory, send_buffers) + index % send_slots * sizeof(Datagram);
    store(buffer, outgoing.datagram);

    SendWqe wqe{};
    wqe.control.owner_opcode.set((mlx4::owner_bit(index, send_slots) ? Control::owner_flag : 0) |
                                 static_cast<std::uint32_t>(mlx4::Opcode::send));
    wqe.control.qpn_size.set(send_wqe_units);
    wqe.control.flags.set(Control::completion_flags);
    mlx4::AddressVector& path = wqe.address.path;
    path.port_pd.set(std::uint32_t{only_port} << 24);
    path.dlid.set(outgoing.destination.lid);
    if (adapter_.is_ethernet()) {
        path.grh_path_bits = mlx4::AddressVector::grh_flag;
        path.gid_index = ipv4_gid_index;
        path.hop_limit = ethernet_hop_limit;
        path.dgid = outgoing.destination.gid;
    }
    wqe.address.remote_qpn.set(management_qpn);
    wqe.address.qkey.set(management_qkey);
    wqe.data = untranslated(memory_.address() + buffer, sizeof(Datagram));
    store(offsetof(PortMemory, send_ring) + index % send_slots * sizeof wqe, wqe);

    trace(stage::cm_send, request_id(adapter_.lid, WorkQueue::send, management_qpn, index), outgoing.queued,
          outgoing.prepared);
    ring(mlx4::SendDoorbell::of(management_qpn));
}

void ManagementPort::publish_receives() {
    store(offsetof(PortMemory, receive_record), mlx4::ReceiveRecord::of(receives_completed_ + receive_slots));
}

void ManagementPort::poll() {
    std::uint32_t index = sends_completed_ + receives_completed_;
    for (;; ++index) {
        const auto cqe =
            load<mlx4::Cqe>(offsetof(PortMemory, cq_ring) + index % cq_slots * sizeof(mlx4::Cqe));
        if (cqe.owner() != mlx4::owner_bit(index, cq_slots)) {
            break;
        }
        if (cqe.is_send()) {
            ++sends_completed_;
        } else {
            take_receive(cqe);
        }
    }
    const std::uint32_t sequence = arm_sequence_++;
    store(offsetof(PortMemory, cq_record),
          mlx4::CqRecord{mlx4::Be32(index & mlx4::mask_24_bits),
                         mlx4::arm_word(sequence, mlx4::ArmCommand::any, index)});
    ring(mlx4::CqDoorbell::of(management_cqn, sequence, mlx4::ArmCommand::any, index));
    publish_receives();
    post_waiting_sends();
}

void ManagementPort::take_receive(const mlx4::Cqe& cqe) {
    const std::uint32_t index = receives_completed_++;
    if (cqe.is_error() || cqe.byte_count.get() != sizeof(ReceiveBuffer)) {
        return;
    }
    work_on_message([this, index, arrived = adapter_.cluster.now(),
                     buffer = load<ReceiveBuffer>(receive_buffer_offset(index)),
                     source = cqe.source_lid.get()] {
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
