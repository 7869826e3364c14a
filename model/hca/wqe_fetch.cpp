#include "model/hca/wqe_fetch.h"

#include <algorithm>
#include <utility>

#include "model/hca/completer.h"

namespace hcasim::model {

namespace {

void check_datagram(const QueuePair& qp, SendRequest& request) {
    using Reason = incident::Flaw::Reason;
    if (request.flaw.reason == Reason::long_datagram) {
        request.flaw.expected = qp.attributes.mtu;
    } else if (request.failed() || request.is_local()) {
        return;
    } else if (request.path_pd && request.path_pd != qp.context.pd) {
        request.fail_over({Reason::path_of_other_pd, *request.path_pd, qp.context.pd});
    } else if (request.length > qp.attributes.mtu) {
        request.fail_over({Reason::long_datagram, request.length, qp.attributes.mtu});
    }
}

}  // namespace

WqeFetch::WqeFetch(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
                   Pool<SendRequest>& requests, Completer& completer, SendScheduler& sends)
    : Module(name, site, Block::wqe_fetch),
      family_(family_of(site.parameters)),
      dma_(dma),
      requests_(requests),
      completer_(completer),
      sends_(sends),
      reader_(family_.make_ring_reader(*this, site.parameters.hca)) {}

// A command would follow the doorbell across PCIe, so what counts is the QP's state when the core stored it.
bool WqeFetch::hears(QueuePair& qp, Time stored) {
    if (stored >= qp.ready_to_send_at || qp.state == QpState::error) {
        return true;
    }
    if (stored > qp.reset_at) {
        qp.fetch.missed = true;
        report(incident::EarlyDoorbell{{lid(), qp.number},
                                       static_cast<std::uint8_t>(std::min(qp.state, QpState::rtr))});
    }
    return false;
}

std::pair<RequestId, bool> WqeFetch::on_blueflame(QueuePair& qp, const std::uint8_t* wqe,
                                                  std::uint32_t size) {
    const WqeHead head = family_.head_of(wqe);
    if (!parameters().hca.blueflame || head.bytes > size || qp.state != QpState::rts ||
        qp.free_send_slots() == 0 || !reader_->is_next(qp, head)) {
        return {send_id(qp.number, reader_->on_unused_copy(qp, head)), false};
    }
    const RequestId request = send_id(qp.number, qp.fetch.next_wqe);
    accept(qp, wqe, size).ends_batch = true;
    qp.fetch.announced = qp.fetch.next_wqe;
    qp.fetch.rung_slot = qp.fetch.asked_slot = qp.fetch.next_slot;
    sends_.advance(qp);
    return {request, true};
}

void WqeFetch::read_ring(const RingRead& asked, std::uint32_t bytes) {
    const WorkRing& ring = asked.qp->context.send_ring;
    const std::uint32_t slots = 1U << ring.log_size;
    const std::uint32_t slot = asked.first % slots;
    reads_.push(asked);
    ++asked.qp->fetch.reads;
    asked.qp->fetch.missed = false;
    tally(&Activity::wqe_reads);
    dma_.read(ring.address + (std::uint64_t{slot} << ring.log_stride),
              std::min(bytes, (slots - slot) << ring.log_stride),
              [this](const DmaResult& read) { on_wqes(read); });
}

void WqeFetch::on_wqes(const DmaResult& read) {
    const RingRead asked = reads_.pop();
    QueuePair& qp = *asked.qp;
    --qp.fetch.reads;
    qp.fetch.reading_on &= !asked.reads_on;
    qp.fetch.more = false;
    if (qp.retired) {
        return;
    }
    if (read.data == nullptr) {
        report(incident::DmaFailed{RequestId::none, {lid(), qp.number}});
        completer_.fail(qp, card::EventType::qp_fatal);
        return;
    }
    if (SendRequest* last = reader_->on_read(asked, read)) {
        last->ends_batch = true;
    } else {
        trace(stage::wqe_fetch_empty, RequestId::none, since(read.issued), read.size);
    }
    sends_.advance(qp);
}

SendRequest& WqeFetch::take_read(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size,
                                 const DmaResult& read, bool is_first) {
    trace(is_first ? stage::wqe_fetch : stage::wqe_fetch_shared, send_id(qp.number, qp.fetch.next_wqe),
          since(read.issued), is_first ? read.size : 0);
    return accept(qp, wqe, size);
}

SendRequest& WqeFetch::accept(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size) {
    SendRequestPtr request = requests_.take();
    family_.parse_wqe(wqe, size, qp.context.service, *request);
    if (qp.context.service == Service::ud) {
        check_datagram(qp, *request);
    }
    request->number = qp.fetch.next_wqe++;
    request->wqe_index = static_cast<std::uint16_t>(qp.fetch.next_slot);
    qp.fetch.next_slot += family_.traits.counts_chunks ? size / card::wqe_chunk : 1;
    request->ready = now();
    if (tracing()) {
        const std::uint32_t bytes = std::clamp(family_.head_of(wqe).bytes, card::wqe_unit, size);
        trace(stage::parse_wqe, send_id(qp.number, request->number), since(now()), bytes,
              {family_.traits.wqe_evidence, wqe, bytes});
    }
    SendRequest& accepted = *request;
    qp.requester.post(std::move(request));
    return accepted;
}

}  // namespace hcasim::model
