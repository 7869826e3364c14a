// The port's sending side. It addresses packets, and puts them on the wire when it is free and has credits,
// acknowledgements first. Packets for the port's own LID loop back without leaving the adapter. One that is
// longer than the port's MTU goes nowhere.
#pragma once

#include <cstdint>

#include "hcasim/firmware.h"
#include "model/fabric/channel.h"
#include "model/hca/outgoing.h"
#include "model/hca/send_scheduler.h"
#include "model/hca/transmit_buffer.h"
#include "model/sim/module.h"

namespace hcasim::model {

// On Ethernet, the GID decides.
std::uint16_t destination_lid(const PortInfo& port, const AddressPath& path);

class Transmitter final : public Module {
public:
    Transmitter(const sc_core::sc_module_name& name, const Site& site, PortInfo& port, PacketPool& packets,
                SendScheduler& sends);

    void connect(PacketSink& far_end) { wire_.connect(far_end); }
    void connect_loopback(PacketSink& receiver) { loopback_.connect(receiver); }
    TransmitBuffer& buffer() { return buffer_; }

    // Headers that lead from `qp` along `path`.
    ib::Headers address(const QueuePair& qp, const AddressPath& path) const;
    PacketPtr make_packet(const QueuePair& qp, const ib::Headers& headers, RequestId request);

    // The packet is complete in the buffer at its `ready`.
    void send(Outgoing outgoing);
    // For a packet that will not leave after all.
    void discard(const Outgoing& outgoing) { release(outgoing); }

private:
    void serve();
    Time start_for(const Outgoing& outgoing);
    void transmit(Outgoing outgoing);
    void put_on_link(PacketPtr owned);
    void release(const Outgoing& outgoing);

    PortInfo& port_;
    PacketPool& packets_;
    SendScheduler& sends_;
    Time latency_;
    Time packet_time_;
    Time pipeline_free_{};
    TransmitBuffer buffer_;
    Fifo<Outgoing> acknowledgements_;
    Fifo<Outgoing> buffered_;
    Timer timer_;
    Channel wire_;
    Channel loopback_;
};

}  // namespace hcasim::model
