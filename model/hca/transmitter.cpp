#include "model/hca/transmitter.h"

#include <algorithm>
#include <utility>

#include "hcasim/ib/gid.h"
#include "model/fabric/lost_packet.h"

namespace hcasim::model {

std::uint16_t destination_lid(const PortInfo& port, const AddressPath& path) {
    return port.ethernet ? port.ethernet->lid_of(path.dgid) : path.dlid;
}

Transmitter::Transmitter(const sc_core::sc_module_name& name, const Site& site, PortInfo& port,
                         PacketPool& packets, SendScheduler& sends)
    : Module(name, site, Block::link),
      port_(port),
      packets_(packets),
      sends_(sends),
      latency_(cycles(site.parameters.hca.transmit_latency)),
      packet_time_(cycles(site.parameters.hca.transmit_packet)),
      buffer_(site.parameters.hca.transmit_buffer),
      timer_(site.scheduler, [this] { serve(); }),
      wire_(site.parameters.link, site.parameters.link.cable_latency, timer_),
      loopback_(site.parameters.link, Time{}, timer_) {}

ib::Headers Transmitter::address(const QueuePair& qp, const AddressPath& path) const {
    ib::Headers headers;
    headers.service_level = path.service_level & 0xf;
    headers.dlid = destination_lid(port_, path);
    headers.slid = lid();
    headers.transport = qp.transport();
    headers.pkey = ib::pkey_at(qp.attributes.pkey_index);
    headers.destination_qpn = qp.attributes.remote_qpn;
    // An mlx5 has no flag for the GRH on Ethernet, where every packet has one.
    if (path.global || port_.ethernet) {
        headers.global = true;
        headers.traffic_class = path.traffic_class;
        headers.hop_limit = path.hop_limit;
        headers.flow_label = path.flow_label;
        headers.dgid = path.dgid;
        headers.sgid = ib::link_local_gid(port_.port_guid);
    }
    if (const EthernetAddressing* ethernet = port_.ethernet.get()) {
        headers.sgid = path.gid_index < ethernet->gids.size() ? ethernet->gids[path.gid_index] : Gid{};
        headers.is_over_udp =
            path.gid_index < ethernet->is_over_udp.size() && ethernet->is_over_udp[path.gid_index];
    }
    return headers;
}

PacketPtr Transmitter::make_packet(const QueuePair& qp, const ib::Headers& headers, RequestId request) {
    PacketPtr packet = packets_.take();
    packet->size = ib::encode(headers, packet->bytes.data());
    packet->request = request;
    packet->reached = now();
    const QpAttributes& set = qp.attributes;
    const bool reads = headers.operation == ib::Operation::read_request || ib::is_atomic(headers.operation);
    packet->sender = {static_cast<std::uint16_t>(set.mtu), set.pkey_index,
                      static_cast<std::uint8_t>(set.max_rd_atomic),
                      static_cast<std::uint8_t>(reads ? qp.requester.most_reads_due() : 0)};
    return packet;
}

void Transmitter::send(Outgoing outgoing) {
    Packet& packet = *outgoing.packet;
    trace(resource(Block::transport), stage::transmit_pipeline, packet.request,
          {packet.reached, outgoing.ready, outgoing.ready + latency_});
    packet.reached = outgoing.ready += latency_;
    Fifo<Outgoing>& queue = outgoing.kind == Outgoing::Kind::acknowledgement ? acknowledgements_ : buffered_;
    if (queue.empty()) {
        timer_.fire_by(outgoing.ready);
    }
    queue.push(std::move(outgoing));
}

void Transmitter::serve() {
    for (;;) {
        const Time acknowledgement = acknowledgements_.empty() ? never : start_for(acknowledgements_.front());
        if (acknowledgement <= now()) {
            transmit(acknowledgements_.pop());
            continue;
        }
        const Time buffered =
            buffered_.empty() ? never : std::max(start_for(buffered_.front()), pipeline_free_);
        if (buffered > now()) {
            timer_.fire_by(std::min(acknowledgement, buffered));
            return;
        }
        pipeline_free_ = now() + packet_time_;
        trace(resource(Block::transport, 3), stage::transmit_packet, RequestId::none,
              {now(), now(), pipeline_free_});
        transmit(buffered_.pop());
    }
}

Time Transmitter::start_for(const Outgoing& outgoing) {
    const Packet& packet = *outgoing.packet;
    const bool local = packet.dlid() == lid();
    const Time looped = local || ib::is_multicast(packet.dlid()) ? loopback_.ready_for(packet) : Time{};
    return std::max({outgoing.ready, looped, local ? Time{} : wire_.ready_for(packet)});
}

void Transmitter::transmit(Outgoing outgoing) {
    QueuePair& qp = *outgoing.qp;
    const bool request = outgoing.kind == Outgoing::Kind::request;
    release(outgoing);
    // A flushed request must not reach the peer, whereas a response is owed whatever became of its QP.
    if (request && (qp.retired || qp.requester.find(outgoing.wqe) == nullptr)) {
        return;
    }

    if (const Packet& packet = *outgoing.packet; outgoing.payload_size > port_.mtu) {
        ++port_.counters.transmit_discards;
        report(lost_packet(packet, incident::PacketLost::Reason::too_long, outgoing.payload_size, port_.mtu));
        trace(stage::drop_too_long, packet.request, {packet.reached, now(), now()}, packet.size);
    } else {
        put_on_link(std::move(outgoing.packet));
    }
    if (request && !qp.reliable()) {
        qp.requester.on_transmitted(outgoing.number);
        sends_.advance(qp);
    }
}

void Transmitter::put_on_link(PacketPtr owned) {
    const Packet& packet = *owned;
    const bool local = packet.dlid() == lid();
    trace(resource(Block::link, local ? 1 : 0), local ? stage::loopback : stage::wire, packet.request,
          {packet.reached, now(), now() + wire_.time_for(packet)}, packet.size, packet.evidence());
    const Time sent = now() + wire_.time_for(packet);
    trace(resource(Block::link, local ? 1 : 0), stage::packet_gap, RequestId::none,
          {sent, sent, sent + wire_.gap()});
    if (!local && !port_.active) {
        ++port_.counters.transmit_discards;
    } else if (!local) {
        ++port_.counters.transmitted_packets;
        port_.counters.transmitted_bytes += packet.size;
        port_.counters.transmitted_multicasts += ib::is_multicast(packet.dlid()) ? 1 : 0;
    }
    if (ib::is_multicast(packet.dlid())) {
        loopback_.transmit(copy_of(owned), now());
    }
    (local ? loopback_ : wire_).transmit(std::move(owned), now());
}

void Transmitter::release(const Outgoing& outgoing) {
    if (outgoing.kind == Outgoing::Kind::ordered_response) {
        outgoing.qp->responder.on_transmitted(outgoing.holds_slot);
    }
    if (outgoing.kind != Outgoing::Kind::acknowledgement) {
        buffer_.release(outgoing.packet->size);
    }
}

}  // namespace hcasim::model
