#include "model/hca/port_sockets.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace hcasim::model {

PortSockets::PortSockets(const sc_core::sc_module_name& name, const Site& site, const PortInfo& port,
                         PacketPool& packets, Transmitter& transmitter, PacketSink& receiver)
    : Module(name, site, Block::link),
      port_(port),
      packets_(packets),
      transmitter_(transmitter),
      receiver_(receiver),
      send_timer_(site.scheduler, [this] { send_waiting(); }),
      response_timer_(site.scheduler, [this] { respond(); }) {
    out.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
    in.register_b_transport(this, &PortSockets::b_transport);
    in.register_nb_transport_fw(this, &PortSockets::nb_transport_fw);
}

void PortSockets::end_of_elaboration() {
    if (out.size() > 0) {
        transmitter_.connect(*this);
    }
}

void PortSockets::accept(PacketPtr packet) {
    if (!port_.active) {
        Channel::release(*packet, packet->tail_arrival);
        return;
    }
    Pool<Parcel>::Handle parcel = parcels_.take();
    parcel->prepare(tlm::TLM_WRITE_COMMAND, 0, packet->bytes.data(), packet->size);
    parcel->extension().request = packet->request;
    parcel->packet = std::move(packet);
    unsent_.push(parcel.get());
    unanswered_.emplace(unsent_.back(), std::move(parcel));
    send_waiting();
}

void PortSockets::send_waiting() {
    while (initiator_.may_send() && !unsent_.empty()) {
        Parcel& parcel = *unsent_.pop();
        const Time start = std::max({parcel.packet->head_arrival, initiator_.free(), now()});
        if (const std::optional<Time> answered = initiator_.send(*out[0], parcel, start)) {
            on_answer(parcel, *answered);
        }
    }
}

tlm::tlm_sync_enum PortSockets::nb_transport_bw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                                sc_core::sc_time& delay) {
    const std::optional<Time> answered = initiator_.hear(transaction, phase, delay);
    if (!answered) {
        return tlm::TLM_ACCEPTED;
    }
    on_answer(static_cast<Parcel&>(transaction), *answered);
    return tlm::TLM_COMPLETED;
}

void PortSockets::on_answer(Parcel& parcel, Time time) {
    Channel::release(*std::exchange(parcel.packet, nullptr), time);
    unanswered_.erase(&parcel);
}

// For loosely timed senders, which get their credits back at once.
void PortSockets::b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) {
    if (PacketPtr packet = unpack(transaction, Scheduler::time_after(delay))) {
        receiver_.accept(std::move(packet));
    }
}

tlm::tlm_sync_enum PortSockets::nb_transport_fw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                                sc_core::sc_time& delay) {
    if (phase == tlm::END_RESP) {
        awaits_end_of_response_ = false;
        response_timer_.fire_by(Scheduler::time_after(delay));
        return tlm::TLM_COMPLETED;
    }
    PacketPtr packet = unpack(transaction, Scheduler::time_after(delay));
    if (!packet) {
        return tlm::TLM_COMPLETED;
    }
    packet->channel = this;
    buffered_.push(&transaction);
    receiver_.accept(std::move(packet));
    phase = tlm::END_REQ;
    return tlm::TLM_UPDATED;
}

PacketPtr PortSockets::unpack(tlm::tlm_generic_payload& transaction, Time head_arrival) {
    const std::uint32_t size = transaction.get_data_length();
    if (!transaction.is_write()) {
        transaction.set_response_status(tlm::TLM_COMMAND_ERROR_RESPONSE);
    } else if (transaction.get_byte_enable_ptr() != nullptr) {
        transaction.set_response_status(tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE);
    } else {
        const bool fits = size >= ib::lrh_size && size <= ib::max_packet_size;
        transaction.set_response_status(fits ? tlm::TLM_OK_RESPONSE : tlm::TLM_BURST_ERROR_RESPONSE);
    }
    if (!transaction.is_response_ok() || !port_.active) {
        return nullptr;
    }
    const auto* extension = transaction.get_extension<PortExtension>();
    PacketPtr packet = packets_.take();
    std::memcpy(packet->bytes.data(), transaction.get_data_ptr(), size);
    packet->size = size;
    packet->channel = nullptr;
    packet->sender = {};
    packet->head_arrival = head_arrival;
    packet->tail_arrival =
        head_arrival +
        Rate(port_.data_rate).time_for(port_.ethernet ? ib::frame_size(packet->bytes.data(), size) : size);
    packet->request = extension != nullptr ? extension->request : RequestId::none;
    packet->reached = std::max(packet->tail_arrival - parameters().link.cable_latency, Time{});
    return packet;
}

// The receiver reports only the present moment.
void PortSockets::take_back_credits(const Packet& /*packet*/, Time /*time*/) {
    unanswered_arrivals_.push(buffered_.pop());
    respond();
}

void PortSockets::respond() {
    while (!awaits_end_of_response_ && !unanswered_arrivals_.empty()) {
        tlm::tlm_phase phase = tlm::BEGIN_RESP;
        auto delay = Scheduler::delay_until(now());
        awaits_end_of_response_ =
            in->nb_transport_bw(*unanswered_arrivals_.pop(), phase, delay) == tlm::TLM_ACCEPTED;
    }
}

}  // namespace hcasim::model
