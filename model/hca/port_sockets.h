// The port as the two TLM-2.0 sockets of hcasim/platform/port.h.
#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <cstdint>
#include <tlm>
#include <unordered_map>

#include "hcasim/platform/port.h"
#include "model/hca/transmitter.h"
#include "model/sim/initiator.h"

namespace hcasim::model {

class PortSockets final : public Module,
                          private PacketSink,
                          private Creditor,
                          private tlm::tlm_bw_transport_if<> {
public:
    OptionalInitiatorSocket out{"out"};
    tlm_utils::passthrough_target_socket_optional<PortSockets> in{"in"};

    PortSockets(const sc_core::sc_module_name& name, const Site& site, const PortInfo& port,
                PacketPool& packets, Transmitter& transmitter, PacketSink& receiver);

private:
    struct Parcel : Transaction<PortExtension> {
        PacketPtr packet;
    };

    void end_of_elaboration() override;

    // Sending.
    void accept(PacketPtr packet) override;
    void send_waiting();
    tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}
    void on_answer(Parcel& parcel, Time time);

    // Receiving.
    void b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay);
    tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay);
    // Null if the transaction is no packet, or the port is down.
    PacketPtr unpack(tlm::tlm_generic_payload& transaction, Time head_arrival);
    void take_back_credits(const Packet& packet, Time time) override;
    void respond();

    const PortInfo& port_;
    PacketPool& packets_;
    Transmitter& transmitter_;
    PacketSink& receiver_;

    Pool<Parcel> parcels_;
    std::unordered_map<const Parcel*, Pool<Parcel>::Handle> unanswered_;
    Fifo<Parcel*> unsent_;
    Timer send_timer_;
    Initiator initiator_{send_timer_};

    Fifo<tlm::tlm_generic_payload*>
        buffered_;  // the receiver is rid of packets in the order of their arrival
    Fifo<tlm::tlm_generic_payload*> unanswered_arrivals_;
    bool awaits_end_of_response_ = false;
    Timer response_timer_;
};

}  // namespace hcasim::model
