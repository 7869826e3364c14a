#include "runtime/kernel/completion_tracing.h"

namespace hcasim::runtime {
namespace {

RequestId request_of(const QueuePair& qp, const mlx4::Cqe& cqe) {
    const std::uint16_t lid = qp.adapter.lid;
    const std::uint16_t index = cqe.wqe_index.get();
    if (cqe.is_send()) {
        // The CQE has only the low bits of the sequence number.
        const std::uint32_t latest = qp.sends.posted() - 1;
        return request_id(lid, WorkQueue::send, cqe.qpn(),
                          latest - static_cast<std::uint16_t>(latest - index));
    }
    if (!qp.srq) {
        return request_id(lid, WorkQueue::receive, cqe.qpn(), qp.receives_polled);
    }
    const std::vector<std::uint32_t>& sequences = qp.srq->sequence_in_slot;
    return index < sequences.size()
               ? request_id(lid, WorkQueue::shared_receive, qp.srq->srqn.get(), sequences[index])
               : RequestId::none;
}

void skip_entries_of(CompletionQueue& cq, std::uint32_t qpn) {
    const std::uint32_t first = cq.recorded_consumer_index();
    cq.polled = first;
    for (std::uint32_t ahead = 0; ahead < cq.slots; ++ahead) {
        const std::optional<mlx4::Cqe> cqe = cq.valid_entry(first + ahead);
        if (!cqe) {
            return;
        }
        cq.polled += cqe->qpn() == qpn ? 1 : 0;
    }
}

}  // namespace

RequestId next_completed_request(const CompletionQueue& cq) {
    const std::optional<mlx4::Cqe> cqe = cq.valid_entry(cq.polled);
    const QueuePair* qp = cqe ? cq.adapter.qps.find(cqe->qpn()) : nullptr;
    return cqe && qp != nullptr ? request_of(*qp, *cqe) : RequestId::none;
}

RequestId take_completed_request(CompletionQueue& cq) {
    const std::optional<mlx4::Cqe> cqe = cq.valid_entry(cq.polled++);
    QueuePair* qp = cqe ? cq.adapter.qps.find(cqe->qpn()) : nullptr;
    if (!cqe || qp == nullptr) {
        return RequestId::none;
    }
    const RequestId request = request_of(*qp, *cqe);
    qp->receives_polled += cqe->is_send() ? 0 : 1;
    return request;
}

void note_cqes_discarded(const QueuePair& qp) {
    if (qp.adapter.probes != nullptr) {
        skip_entries_of(*qp.send_cq, qp.qpn.get());
        skip_entries_of(*qp.receive_cq, qp.qpn.get());
    }
}

void note_shared_receive(SharedReceiveQueue& srq, std::uint32_t sequence) {
    srq.sequence_in_slot.resize(srq.shape.slots);
    srq.sequence_in_slot[srq.head_slot] = sequence;
    mlx4::SrqLinkSegment link{};
    if (srq.adapter.memory.read(srq.ring.address() + std::uint64_t{srq.head_slot} * srq.shape.stride, &link,
                                sizeof link)) {
        srq.head_slot = link.next_slot.get() & (srq.shape.slots - 1);
    }
}

}  // namespace hcasim::runtime
