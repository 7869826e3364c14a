#include "model/hca/wqe_fetch.h"

#include <algorithm>
#include <utility>

#include "hcasim/mlx4/grants.h"
#include "model/hca/completer.h"
#include "model/mlx4/send_wqe.h"

namespace hcasim::model {

namespace {

std::size_t free_slots(const QueuePair& qp) {
    return (std::size_t{1} << qp.context.send_ring.log_size) - qp.requester.unfinished();
}

// The adapter reads no further ahead of a QP's work than the driver allows for.
std::uint32_t room_to_read(const QueuePair& qp) {
    const std::size_t most = std::max(mlx4::prefetch_headroom >> qp.context.send_ring.log_stride, 1U);
    return static_cast<std::uint32_t>(
        std::min(most - std::min(most, qp.requester.unstarted()), free_slots(qp)));
}

bool is_next_wqe(const QueuePair& qp, const std::uint8_t* wqe) {
    return load<mlx4::ControlSegment>(wqe).owner() ==
           mlx4::owner_bit(qp.fetch.next_wqe, 1U << qp.context.send_ring.log_size);
}

void check_datagram(const QueuePair& qp, SendRequest& request) {
    using Reason = incident::Flaw::Reason;
    if (request.flaw.reason == Reason::long_datagram) {
        request.flaw.expected = qp.attributes.mtu;
    } else if (request.failed() || request.is_local()) {
        return;
    } else if (request.path_pd != qp.context.pd) {
        request.fail_over({Reason::path_of_other_pd, request.path_pd, qp.context.pd});
    } else if (request.length > qp.attributes.mtu) {
        request.fail_over({Reason::long_datagram, request.length, qp.attributes.mtu});
    }
}

}  // namespace

WqeFetch::WqeFetch(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
                   Pool<SendRequest>& requests, Completer& completer, SendScheduler& sends)
    : Module(name, site, Block::wqe_fetch),
      dma_(dma),
      requests_(requests),
      completer_(completer),
      sends_(sends) {}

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

RequestId WqeFetch::on_doorbell(QueuePair& qp) {
    auto& fetch = qp.fetch;
    if (fetch.reads == 0 && !fetch.more && !fetch.rung) {
        fetch.announced = fetch.next_wqe;
    }
    const std::uint32_t wqe = fetch.announced++;
    const std::uint32_t ahead = std::max(static_cast<std::int32_t>(wqe - fetch.next_wqe), 0);
    if (ahead < room_to_read(qp)) {
        read_ring(qp, fetch.next_wqe + ahead, static_cast<std::uint32_t>(parameters().hca.first_fetch),
                  false);
    } else {
        fetch.rung = true;
        resume(qp);
    }
    return send_id(qp.number, wqe);
}

bool WqeFetch::on_blueflame(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size) {
    if (qp.state != QpState::rts || free_slots(qp) == 0 ||
        load<mlx4::ControlSegment>(wqe).counter() != static_cast<std::uint16_t>(qp.fetch.next_wqe)) {
        return false;
    }
    accept(qp, wqe, size).ends_batch = true;
    qp.fetch.announced = qp.fetch.next_wqe;
    sends_.advance(qp);
    return true;
}

void WqeFetch::resume(QueuePair& qp) {
    auto& fetch = qp.fetch;
    if (fetch.reading_on || !(fetch.more || fetch.rung || (fetch.missed && qp.flushes_sends()))) {
        return;
    }
    const auto count = static_cast<std::uint32_t>(parameters().hca.fetch_wqes);
    // They do if each doorbell is for one WQE, and not if it is for a list.
    const bool doorbells_keep_up = fetch.reads > 0 && fetch.announced - fetch.next_wqe <= fetch.reads;
    if (doorbells_keep_up || qp.requester.unstarted() > count / 2 || room_to_read(qp) == 0) {
        return;
    }
    fetch.reading_on = true;
    fetch.rung = false;
    read_ring(qp, fetch.next_wqe, std::min(count, room_to_read(qp)) << qp.context.send_ring.log_stride, true);
}

void WqeFetch::read_ring(QueuePair& qp, std::uint32_t first, std::uint32_t bytes, bool reads_on) {
    const WorkRing& ring = qp.context.send_ring;
    const std::uint32_t slots = 1U << ring.log_size;
    const std::uint32_t slot = first % slots;
    // With one WQE comes the next control segment, to show whether another read is worth while.
    const std::uint32_t least = (1U << ring.log_stride) + sizeof(mlx4::ControlSegment);
    fetches_.push({&qp, first, reads_on});
    ++qp.fetch.reads;
    qp.fetch.missed = false;
    tally(&Activity::wqe_reads);
    dma_.read(ring.address + (std::uint64_t{slot} << ring.log_stride),
              std::min(std::max(bytes, least), (slots - slot) << ring.log_stride),
              [this](const DmaResult& read) { on_wqes(read); });
}

void WqeFetch::on_wqes(const DmaResult& read) {
    const Fetch fetch = fetches_.pop();
    QueuePair& qp = *fetch.qp;
    --qp.fetch.reads;
    qp.fetch.reading_on &= !fetch.reads_on;
    qp.fetch.more = false;
    if (qp.retired) {
        return;
    }
    if (read.data == nullptr) {
        report(incident::DmaFailed{RequestId::none, {lid(), qp.number}});
        completer_.fail(qp, mlx4::EventType::qp_fatal);
        return;
    }

    // A read that began after the next WQE has a huge offset here, and so brings nothing.
    const std::uint32_t stride = 1U << qp.context.send_ring.log_stride;
    std::uint64_t offset = std::uint64_t{qp.fetch.next_wqe - fetch.first} * stride;
    SendRequest* last = nullptr;
    for (; offset + stride <= read.size && room_to_read(qp) > 0 && is_next_wqe(qp, read.data + offset);
         offset += stride) {
        trace(last == nullptr ? stage::wqe_fetch : stage::wqe_fetch_shared,
              send_id(qp.number, qp.fetch.next_wqe), since(read.issued), last == nullptr ? read.size : 0);
        last = &accept(qp, read.data + offset, stride);
    }
    if (last != nullptr) {
        last->ends_batch = true;
    } else {
        trace(stage::wqe_fetch_empty, RequestId::none, since(read.issued), read.size);
    }
    qp.fetch.more = offset + sizeof(mlx4::ControlSegment) > read.size || is_next_wqe(qp, read.data + offset);
    sends_.advance(qp);
}

SendRequest& WqeFetch::accept(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size) {
    SendRequestPtr request = requests_.take();
    parse_send_wqe(wqe, size, qp.context.service, *request);
    if (qp.context.service == Service::ud) {
        check_datagram(qp, *request);
    }
    request->number = qp.fetch.next_wqe++;
    request->ready = now();
    if (tracing()) {
        const std::uint32_t bytes = std::clamp(load<mlx4::ControlSegment>(wqe).bytes(), mlx4::wqe_unit, size);
        trace(stage::parse_wqe, send_id(qp.number, request->number), since(now()), bytes,
              {Evidence::Kind::send_wqe, wqe, bytes});
    }
    SendRequest& accepted = *request;
    qp.requester.post(std::move(request));
    return accepted;
}

}  // namespace hcasim::model
