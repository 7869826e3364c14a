// Turns finished requests into CQEs, and errors into a QP's change of state, its event and its flush.
#pragma once

#include <cstdint>
#include <optional>

#include "model/hca/completion_queues.h"
#include "model/hca/outgoing.h"
#include "model/hca/queue_pair.h"

namespace hcasim::model {

class ReceiveFetch;
class RetryTimers;
class WqeFetch;

class Completer final : public Module {
public:
    struct Neighbours {
        DiagnosticCounters& counters;
        CompletionQueues& cqs;
        EventQueues& events;
        WqeFetch& wqe_fetch;
        ReceiveFetch& receive_fetch;
        RetryTimers& retry_timers;
    };

    Completer(const sc_core::sc_module_name& name, const Site& site, const Neighbours& neighbours);

    // In the order of posting, so a request that has finished waits for those before it.
    void complete_finished_sends(QueuePair& qp);
    void on_gather_fault(const Outgoing& outgoing);

    // Both use up the QP's current receive. `headers` are those of the message's last packet.
    // With a `payload`, the CQE carries it.
    void complete_receive(QueuePair& qp, const ib::Headers& headers, std::uint32_t length, RequestId cause,
                          const std::uint8_t* payload = nullptr);
    void fail_receive(QueuePair& qp, card::Syndrome syndrome, RequestId cause);
    void flush_receives(QueuePair& qp);

    // Moves the QP to the error state, unless it is there.
    void fail(QueuePair& qp, std::optional<card::EventType> event = std::nullopt);

private:
    void complete_send(QueuePair& qp, const SendRequest& request, card::Syndrome syndrome);
    void report_failure(const QueuePair& qp, const SendRequest& request) const;
    void report_flush(QueuePair& qp, RequestId request) const;
    void flush_sends(QueuePair& qp);
    void write_receive_error(QueuePair& qp, const ReceiveRequest& request, card::Syndrome syndrome,
                             RequestId cause);
    void push(QueuePair& qp, std::uint32_t cqn, Completion completion);

    Neighbours neighbours_;
};

}  // namespace hcasim::model
