#include "model/hca/wqe_fetch.h"

#include <algorithm>
#include <utility>

#include "hcasim/mlx4/grants.h"
#include "model/hca/completer.h"
#include "model/mlx4/send_wqe.h"

namespace hcasim::model {

namespace {

bool is_fetching(const QueuePair& qp) {
    return qp.fetch.in_flight || qp.fetch.more || qp.fetch.doorbells > 0;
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
    if (!is_fetching(qp)) {
        qp.fetch.next_announced = qp.fetch.next_wqe;
    }
    if (qp.fetch.doorbells++ == 0) {
        qp.fetch.wanted = now();
    }
    resume(qp);
    return send_id(qp.number, qp.fetch.next_announced++);
}

bool WqeFetch::on_blueflame(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size) {
    const bool idle = qp.state == QpState::rts && !is_fetching(qp) && qp.requester.unstarted() == 0 &&
                      qp.requester.unfinished() < 1U << qp.context.send_ring.log_size;
    if (!idle || load<mlx4::ControlSegment>(wqe).counter() != static_cast<std::uint16_t>(qp.fetch.next_wqe)) {
        return false;
    }
    accept(qp, wqe, size);
    sends_.advance(qp);
    return true;
}

void WqeFetch::resume(QueuePair& qp) {
    const bool is_wanted = qp.fetch.more || qp.fetch.doorbells > 0 || (qp.fetch.missed && qp.flushes_sends());
    if (qp.fetch.in_flight || !is_wanted) {
        return;
    }
    const WorkRing& ring = qp.context.send_ring;
    const std::uint32_t slots = 1U << ring.log_size;
    const std::uint32_t slot = qp.fetch.next_wqe % slots;
    const std::uint32_t most = std::max(mlx4::prefetch_headroom >> ring.log_stride, 1U);
    if (qp.requester.unstarted() >= most || qp.requester.unfinished() >= slots) {
        return;
    }

    // A lone doorbell gets a short read, which returns sooner. A busy queue gets a long one.
    const auto least = static_cast<std::uint32_t>(parameters().hca.first_fetch) >> ring.log_stride;
    const std::uint32_t wanted = qp.fetch.more ? most : std::max(least, qp.fetch.doorbells);
    const std::uint32_t count = std::min({wanted, most, slots - slot});
    // The next control segment comes along, to show whether another read is worth while.
    const std::uint32_t peek = slot + count < slots ? sizeof(mlx4::ControlSegment) : 0;

    fetches_.push({&qp, count, qp.fetch.doorbells > 0 ? qp.fetch.wanted : now()});
    qp.fetch.in_flight = true;
    qp.fetch.more = qp.fetch.missed = false;
    qp.fetch.doorbells = 0;
    tally(&Activity::wqe_reads);
    dma_.read(ring.address + (std::uint64_t{slot} << ring.log_stride), (count << ring.log_stride) + peek,
              [this](const DmaResult& read) { on_wqes(read); });
}

void WqeFetch::on_wqes(const DmaResult& read) {
    const Fetch fetch = fetches_.pop();
    QueuePair& qp = *fetch.qp;
    qp.fetch.in_flight = false;
    if (qp.retired) {
        return;
    }
    if (read.data == nullptr) {
        report(incident::DmaFailed{RequestId::none, {lid(), qp.number}});
        completer_.fail(qp, mlx4::EventType::qp_fatal);
        return;
    }

    const std::uint32_t stride = 1U << qp.context.send_ring.log_stride;
    const Stay stay{fetch.wanted, read.issued, now()};
    const std::uint8_t* wqe = read.data;
    std::uint32_t found = 0;
    for (; found < fetch.count && is_next_wqe(qp, wqe); ++found, wqe += stride) {
        trace(found == 0 ? stage::wqe_fetch : stage::wqe_fetch_shared, send_id(qp.number, qp.fetch.next_wqe),
              stay, found == 0 ? read.size : 0);
        accept(qp, wqe, stride);
    }
    if (found == 0) {
        trace(stage::wqe_fetch_empty, RequestId::none, stay, read.size);
    }
    qp.fetch.more = wqe == read.data + read.size || is_next_wqe(qp, wqe);
    sends_.advance(qp);
}

void WqeFetch::accept(QueuePair& qp, const std::uint8_t* wqe, std::uint32_t size) {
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
    qp.requester.post(std::move(request));
}

}  // namespace hcasim::model
