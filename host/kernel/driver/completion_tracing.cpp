#include "host/kernel/driver/completion_tracing.h"

namespace hcasim::host {
namespace {

bool is_of_send(const model::CompletionEntry& cqe) {
    return cqe.kind == model::CompletionEntry::Kind::send;
}

RequestId shared_request_of(const KernelSrq& srq, const model::CompletionEntry& cqe) {
    const std::uint16_t slot = cqe.wqe_index;
    return slot < srq.sequence_in_slot.size() ? request_id(srq.adapter.lid, WorkQueue::shared_receive,
                                                           srq.srqn.get(), srq.sequence_in_slot[slot])
                                              : RequestId::none;
}

RequestId request_of(const KernelQp& qp, const model::CompletionEntry& cqe) {
    const std::uint16_t lid = qp.adapter.lid;
    const std::uint16_t index = cqe.wqe_index;
    if (const auto& sequences = qp.followed.sequence_in_slot; is_of_send(cqe) && !sequences.empty()) {
        return request_id(lid, WorkQueue::send, cqe.qpn, sequences[index % sequences.size()]);
    }
    if (is_of_send(cqe)) {
        // The CQE has only the low bits of the sequence number.
        const std::uint32_t latest = qp.sends.posted() - 1;
        return request_id(lid, WorkQueue::send, cqe.qpn, latest - static_cast<std::uint16_t>(latest - index));
    }
    if (!qp.srq) {
        return request_id(lid, WorkQueue::receive, cqe.qpn, qp.receives_polled);
    }
    return shared_request_of(*qp.srq, cqe);
}

RequestId request_of(const KernelAdapter& adapter, const model::CompletionEntry& cqe) {
    if (cqe.is_xrc_receive()) {
        const KernelSrq* srq = adapter.srqs.find(cqe.srqn.value_or(0));
        return srq != nullptr ? shared_request_of(*srq, cqe) : RequestId::none;
    }
    const KernelQp* qp = adapter.qps.find(cqe.qpn);
    return qp != nullptr ? request_of(*qp, cqe) : RequestId::none;
}

void skip_entries_of(KernelCq& cq, std::uint32_t qpn) {
    const std::uint32_t first = cq.recorded_consumer_index();
    cq.polled = first;
    for (std::uint32_t ahead = 0; ahead < cq.slots; ++ahead) {
        const std::optional<model::CompletionEntry> cqe = cq.valid_entry(first + ahead);
        if (!cqe) {
            return;
        }
        cq.polled += cqe->qpn == qpn ? 1 : 0;
    }
}

}  // namespace

RequestId next_completed_request(const KernelCq& cq) {
    const std::optional<model::CompletionEntry> cqe = cq.valid_entry(cq.polled);
    return cqe ? request_of(cq.adapter, *cqe) : RequestId::none;
}

RequestId take_completed_request(KernelCq& cq) {
    const std::optional<model::CompletionEntry> cqe = cq.valid_entry(cq.polled++);
    if (!cqe) {
        return RequestId::none;
    }
    const RequestId request = request_of(cq.adapter, *cqe);
    if (KernelQp* qp = cq.adapter.qps.find(cqe->qpn)) {
        qp->receives_polled += is_of_send(*cqe) ? 0 : 1;
    }
    return request;
}

void note_cqes_discarded(const KernelQp& qp) {
    if (qp.adapter.probes != nullptr && qp.send_cq) {
        skip_entries_of(*qp.send_cq, qp.qpn.get());
        skip_entries_of(*qp.receive_cq, qp.qpn.get());
    }
}

void note_shared_receive(KernelSrq& srq, std::uint32_t sequence) {
    srq.sequence_in_slot.resize(srq.shape.slots);
    srq.sequence_in_slot[srq.head_slot] = sequence;
    card::SrqLinkSegment link{};
    if (srq.adapter.memory.read(srq.ring.address() + std::uint64_t{srq.head_slot} * srq.shape.stride, &link,
                                sizeof link)) {
        srq.head_slot = link.next_slot.get() & (srq.shape.slots - 1);
    }
}

}  // namespace hcasim::host
