#include "model/hca/receiver.h"

#include <algorithm>
#include <utility>

#include "hcasim/ib/gid.h"

#include "model/fabric/lost_packet.h"

namespace hcasim::model {

Receiver::Receiver(const sc_core::sc_module_name& name, const Site& site, const Neighbours& neighbours)
    : Module(name, site, Block::transport, 1),
      neighbours_(neighbours),
      latency_(cycles(site.parameters.hca.receive_latency)),
      packet_time_(cycles(site.parameters.hca.receive_packet)),
      latch_([this] { resume_head(); }),
      timer_(site.scheduler, [this] {
          find_destinations();
          serve_head();
      }) {}

void Receiver::accept(PacketPtr packet) {
    packets_.push(std::move(packet));
    if (packets_.size() == 1) {
        admit_head();
    }
}

// How long a packet takes to reach the scatter engine depends on nothing that could change meanwhile, so all
// of that is one event.
void Receiver::admit_head() {
    const Packet& packet = *packets_.front();
    const auto headers = ib::decode(packet.bytes.data(), packet.size);
    head_decoded_ = headers.has_value();
    head_.packet = &packet;
    head_.headers = headers.value_or(ib::Headers{});
    head_.latch = &latch_;
    head_.early = neighbours_.atomics.take_early_operand();
    head_.has_context = contexts_at_hand_ > 0;
    contexts_at_hand_ -= head_.has_context ? 1 : 0;

    const Time started = std::max(packet.tail_arrival, free_);
    free_ = started + packet_time_;
    const Time checked = started + std::min(packet_time_, latency_);
    trace(resource(Block::link, 2), stage::cable, packet.request,
          {packet.reached, packet.reached, packet.tail_arrival});
    trace(stage::receive_packet, packet.request, {packet.tail_arrival, started, checked}, packet.size);
    trace(resource(Block::transport, 2), stage::receive_pipeline, packet.request,
          {checked, checked, started + latency_});
    timer_.fire_by(neighbours_.scatter.reserve(head_, started + latency_));
}

void Receiver::find_destinations() {
    const ib::Headers& headers = head_.headers;
    PortInfo& port = neighbours_.port;
    if (headers.slid != lid()) {
        ++port.counters.received_packets;
        port.counters.received_bytes += head_.packet->size;
        port.counters.received_multicasts += ib::is_multicast(headers.dlid) ? 1 : 0;
    }
    if (!head_decoded_) {
        ++port.counters.receive_errors;
        neighbours_.executor.drop(stage::drop_malformed, head_);
    } else if (headers.payload_size > port.mtu) {
        ++port.counters.receive_errors;
        report(lost_packet(*head_.packet, incident::PacketLost::Reason::too_long, headers.payload_size,
                           port.mtu));
        neighbours_.executor.drop(stage::drop_too_long, head_);
    } else if (headers.dlid == lid() && headers.global && !port.ethernet &&
               headers.dgid != ib::link_local_gid(port.port_guid)) {
        report(lost_packet(*head_.packet, incident::PacketLost::Reason::wrong_gid));
        neighbours_.executor.drop(stage::drop_wrong_gid, head_);
    } else if (headers.dlid == lid()) {
        destinations_.push_back(headers.destination_qpn);
    } else if (!ib::is_multicast(headers.dlid)) {
        report(lost_packet(*head_.packet, incident::PacketLost::Reason::unknown_lid));
        neighbours_.executor.drop(stage::drop_unknown_lid, head_);
    } else if (const auto group = neighbours_.groups.find(headers.dgid);
               headers.global && headers.destination_qpn == ib::multicast_qpn &&
               group != neighbours_.groups.end()) {
        destinations_.assign(group->second.rbegin(), group->second.rend());
    }
}

void Receiver::serve_head() {
    while (!destinations_.empty()) {
        deliver_to(destinations_.back());
        if (latch_.waiting()) {
            stalled_ = now();
            return;
        }
        destinations_.pop_back();
        head_.has_context = head_.has_pages = head_.has_operand = false;
        head_.operand.reset();
    }
    Channel::release(*packets_.pop(), now());
    if (!packets_.empty()) {
        admit_head();
    }
}

void Receiver::resume_head() {
    trace(stage::receive_stall, head_.request(), {stalled_, now(), now()});
    neighbours_.scatter.postpone(now() - stalled_);
    serve_head();
}

// The QP is looked up again after every wait, as it may have gone.
void Receiver::deliver_to(std::uint32_t qpn) {
    QueuePair* qp = neighbours_.qps.find(qpn);
    if (qp == nullptr || qp->transport() != head_.headers.transport) {
        using Reason = incident::PacketLost::Reason;
        report(lost_packet(*head_.packet, qp == nullptr ? Reason::unknown_qp : Reason::other_transport));
        neighbours_.executor.drop(stage::drop_unknown_qp, head_);
        return;
    }
    if (!qp->takes_packets()) {
        report(lost_packet(*head_.packet, incident::PacketLost::Reason::qp_not_ready, 0,
                           static_cast<std::uint32_t>(qp->state)));
        neighbours_.executor.drop(stage::drop_qp_not_ready, head_);
        return;
    }
    const ib::Headers& headers = head_.headers;
    if (!ib::pkeys_match(headers.pkey, ib::pkey_at(qp->attributes.pkey_index))) {
        ++neighbours_.port.counters.pkey_violations;
        report(lost_packet(*head_.packet, incident::PacketLost::Reason::wrong_pkey, 0,
                           qp->attributes.pkey_index));
        neighbours_.executor.drop(stage::drop_wrong_pkey, head_);
        return;
    }
    if (qp->context.blocks_own_multicast && ib::is_multicast(headers.dlid) && headers.slid == lid() &&
        headers.source_qpn == qpn) {
        return;
    }
    head_.xrc_queue = neighbours_.qps.find_xrc_queue(*qp, headers.xrc_srqn);
    if (!std::exchange(head_.has_context, true)) {
        neighbours_.contexts.use(qp->serial, head_.request(), latch_);
        if (latch_.waiting()) {
            fetch_later_contexts();
        }
    }
    if (!latch_.waiting()) {
        neighbours_.executor.execute(*qp, head_);
        read_later_operands();
    }
}

void Receiver::read_later_operands() {
    for (std::size_t later = 1; neighbours_.atomics.has_room() && later < packets_.size(); ++later) {
        const Packet& packet = *packets_[later];
        const auto headers = ib::decode(packet.bytes.data(), packet.size);
        if (!headers || packet.tail_arrival > now()) {
            return;
        }
        const QueuePair* qp = neighbours_.qps.find(headers->destination_qpn);
        if (qp == nullptr || !neighbours_.atomics.read_early(*qp, *headers, packet.request)) {
            return;
        }
    }
}

// The misses of the packets that have queued up overlap with the head's, so many QPs cost a responder little.
void Receiver::fetch_later_contexts() {
    const auto most = std::min(packets_.size(), static_cast<std::size_t>(parameters().pcie.read_tags));
    for (; contexts_at_hand_ + 1 < most; ++contexts_at_hand_) {
        const Packet& packet = *packets_[contexts_at_hand_ + 1];
        const auto headers = ib::decode(packet.bytes.data(), packet.size);
        const QueuePair* qp = headers ? neighbours_.qps.find(headers->destination_qpn) : nullptr;
        if (qp == nullptr || packet.tail_arrival > now()) {
            return;
        }
        neighbours_.contexts.use(qp->serial, packet.request, latch_);
    }
}

}  // namespace hcasim::model
