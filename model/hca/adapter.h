// One adapter: its blocks, and how they are joined. Outside, it has two TLM-2.0 sockets (see
// pcie/transaction.h), a port, and the firmware's commands.
#pragma once

#include <tlm>

#include "model/hca/command_processor.h"
#include "model/hca/doorbells.h"
#include "model/hca/processing_unit.h"

namespace hcasim::model {

class Adapter final : public sc_core::sc_module {
public:
    // `packets` is shared by a whole fabric, and must outlive it.
    Adapter(const sc_core::sc_module_name& name, const Site& site, PacketPool& packets);

    tlm::tlm_target_socket<>& bar() { return doorbells_.socket; }
    tlm::tlm_initiator_socket<>& dma() { return dma_.socket; }
    Firmware& firmware() { return commands_; }

    PacketSink& port() { return receiver_; }
    void connect(PacketSink& far_end) { transmitter_.connect(far_end); }
    void connect_loopback(PacketSink& sink) { transmitter_.connect_loopback(sink); }

    // For faults. Both tell the host by an event. Losing the port's packets is up to the cable.
    bool is_port_active() const { return port_.active; }
    void set_port_active(bool active);
    // The adapter does no more work, and flushes nothing.
    void fail();

private:
    PortInfo port_;
    MemoryTable memory_;
    Pool<SendRequest> requests_;
    QpTable qps_;
    MulticastGroups groups_;

    // Towards the host.
    DmaEngine dma_;
    TableCache contexts_;
    TableCache mtt_;
    EventQueues eqs_;
    CompletionQueues cqs_;
    Completer completer_;

    // Sending.
    SendScheduler sends_;
    WqeFetch wqe_fetch_;
    Doorbells doorbells_;
    Transmitter transmitter_;
    Gather gather_;
    RetryTimers retry_timers_;
    ProcessingUnits units_;

    // Receiving.
    ReceiveFetch receive_fetch_;
    Scatter scatter_;
    AtomicUnit atomics_;
    Executor executor_;
    Receiver receiver_;

    CommandProcessor commands_;
};

}  // namespace hcasim::model
