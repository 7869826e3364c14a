// Carries out an arriving packet for its QP: stores the data, completes the receive, and answers. What a
// packet means is decided by the QP's Requester and Responder.
#pragma once

#include <array>
#include <cstdint>

#include "model/hca/atomic_unit.h"
#include "model/hca/completer.h"
#include "model/hca/receive_fetch.h"
#include "model/hca/retry_timers.h"
#include "model/hca/transmitter.h"

namespace hcasim::model {

// The right that a request needs of its responder and of its rkey; none for a SEND.
constexpr std::uint32_t right_for(ib::Operation operation) {
    if (ib::is_send(operation)) {
        return 0;
    }
    if (ib::is_atomic(operation)) {
        return access::remote_atomic;
    }
    return ib::is_write(operation) ? access::remote_write : access::remote_read;
}

class Executor final : public Module {
public:
    struct Neighbours {
        PortCounters& counters;
        MemoryTable& memory;
        DmaEngine& dma;
        EventQueues& events;
        ReceiveFetch& receive_fetch;
        Scatter& scatter;
        AtomicUnit& atomics;
        Transmitter& transmitter;
        RetryTimers& retry_timers;
        Completer& completer;
        SendScheduler& sends;
    };

    Executor(const sc_core::sc_module_name& name, const Site& site, const Neighbours& neighbours)
        : Module(name, site, Block::transport, 1), neighbours_(neighbours) {}

    // If the arrival's latch is waiting afterwards, the packet is not done with.
    void execute(QueuePair& qp, Arrival& arrival);
    void drop(const Stage& stage, const Arrival& arrival);

private:
    void execute_request(QueuePair& qp, Arrival& arrival);
    void execute_send(QueuePair& qp, Arrival& arrival);
    void execute_write(QueuePair& qp, Arrival& arrival);
    void execute_read(QueuePair& qp, Arrival& arrival);
    void execute_atomic(QueuePair& qp, Arrival& arrival);
    void execute_datagram(QueuePair& qp, Arrival& arrival);
    void execute_response(QueuePair& qp, Arrival& arrival);

    bool invalidate(QueuePair& qp, const Arrival& arrival);
    bool take_receive(QueuePair& qp, Arrival& arrival);
    bool fill_receive(QueuePair& qp, Arrival& arrival, std::uint32_t offset, const void* data,
                      std::uint32_t size);
    bool allows_remote(const QueuePair& qp, const Segment& range, std::uint32_t right) const;
    bool could_write(const Segments& buffers, std::uint32_t size, const Accessor& accessor) const;
    Scatter::Outcome land_response(const QueuePair& qp, Arrival& arrival, const Requester::Landing& landing);
    void accept(QueuePair& qp, const Arrival& arrival, const std::uint8_t* payload_for_cqe = nullptr);
    void refuse(QueuePair& qp, const Arrival& arrival, std::uint8_t nak);
    void refuse_as_invalid(QueuePair& qp, const Arrival& arrival);
    void refuse_access(QueuePair& qp, const Arrival& arrival);
    void respond(QueuePair& qp, const Arrival& arrival, Response response);

    // In executor_incidents.cpp.
    void report_sequence(const QueuePair& qp, const Arrival& arrival) const;
    void report_invalid(const QueuePair& qp, const Arrival& arrival) const;
    void report_access(const QueuePair& qp, const Arrival& arrival) const;
    void report_read_depth(QueuePair& qp, const Arrival& arrival) const;

    DiagnosticCounters& diagnostics() const { return neighbours_.counters.diagnostics; }

    Neighbours neighbours_;
    std::array<std::uint8_t, ib::grh_size + ib::max_payload_size> datagram_{};
};

}  // namespace hcasim::model
