// Why the executor refused a packet, for the observer. Nothing here decides anything.
#include <utility>

#include "model/fabric/lost_packet.h"
#include "model/hca/executor.h"

namespace hcasim::model {

// In the midst of a connection, gaps and duplicates only follow from a loss.
void Executor::report_sequence(const QueuePair& qp, const Arrival& arrival) const {
    using Reason = incident::PacketLost::Reason;
    const std::uint32_t psn = arrival.headers.psn;
    if (!qp.responder.has_accepted_packets()) {
        const Reason reason =
            qp.responder.precedes_first_packet(psn) ? Reason::psn_behind : Reason::psn_ahead;
        report(lost_packet(*arrival.packet, reason, psn, qp.responder.expected_psn()));
    }
}

void Executor::report_invalid(const QueuePair& qp, const Arrival& arrival) const {
    using Reason = incident::InvalidRequest::Reason;
    const ib::Headers& headers = arrival.headers;
    const std::uint32_t mtu = qp.attributes.mtu;
    Reason reason = Reason::other;
    if (headers.transport == ib::Transport::xrc && arrival.xrc_queue == nullptr) {
        reason = Reason::wrong_xrc_srq;
    } else if (ib::is_atomic(headers.operation) && headers.address % sizeof(std::uint64_t) != 0) {
        reason = Reason::misaligned_atomic;
    } else if (ib::is_atomic(headers.operation) || headers.operation == ib::Operation::read_request) {
        reason = Reason::too_many_reads;
    } else if (ib::ends_message(headers.operation) ? headers.payload_size > mtu
                                                   : headers.payload_size != mtu) {
        reason = Reason::wrong_mtu;
    }
    // On UC, the rest of a message whose start was lost is invalid too.
    if (qp.reliable() || reason == Reason::wrong_mtu) {
        report(incident::InvalidRequest{reason,
                                        arrival.request(),
                                        {lid(), qp.number},
                                        headers.address,
                                        mtu,
                                        qp.attributes.max_dest_rd_atomic,
                                        qp.reliable(),
                                        arrival.packet->sender});
    }
}

void Executor::report_read_depth(QueuePair& qp, const Arrival& arrival) const {
    const incident::Sender& sender = arrival.packet->sender;
    const std::uint32_t depth = qp.attributes.max_dest_rd_atomic;
    if (sender.reads_due > depth && !std::exchange(qp.history.served_beyond_depth, true)) {
        report(incident::ReadsBeyondDepth{arrival.request(), {lid(), qp.number}, depth, sender});
    }
}

// A fault in the midst of a message is reported by the engine that meets it.
void Executor::report_access(const QueuePair& qp, const Arrival& arrival) const {
    const ib::Headers& headers = arrival.headers;
    const bool is_atomic = ib::is_atomic(headers.operation);
    const Segment range{headers.address, is_atomic ? std::uint32_t{sizeof(std::uint64_t)} : headers.length,
                        headers.rkey};
    const std::uint32_t right = right_for(headers.operation);
    if (!ib::starts_message(headers.operation)) {
        return;
    }
    incident::AccessRefused refusal =
        neighbours_.memory.explain(arrival.request(), lid(), qp.accessor(), range, right);
    if ((qp.attributes.access & right) == 0) {
        refusal.reason = incident::AccessRefused::Reason::qp_lacks_right;
    } else if (neighbours_.memory.allows(qp.accessor(), range, right)) {
        if (is_atomic) {
            report(incident::DmaFailed{arrival.request(), {lid(), qp.number}});
        }
        return;
    }
    report(refusal);
}

}  // namespace hcasim::model
