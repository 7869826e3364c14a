#include "model/hca/receive_fetch.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "hcasim/card/grants.h"
#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "model/hca/completer.h"

namespace hcasim::model {

ReceiveFetch::ReceiveFetch(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
                           EventQueues& events, const QpTable& qps, Completer& completer)
    : Module(name, site, Block::wqe_fetch, 1),
      dma_(dma),
      events_(events),
      qps_(qps),
      completer_(completer),
      watch_(site.scheduler, dma, [this](ReceiveQueue& queue) { refresh(queue); }) {}

ReceiveFetch::Outcome ReceiveFetch::take(QueuePair& qp, Time arrival, RequestId cause, Latch& latch) {
    ReceiveQueue& queue = *qp.receives;
    if (queue.cached.empty()) {
        if (queue.retired || (queue.unfetched() == 0 && queue.posted_as_of >= arrival)) {
            return Outcome::empty;
        }
        latch.expect();
        queue.waiter = &latch;
        if (!queue.fetching) {
            start(queue, queue.unfetched() == 0);
        }
        return Outcome::wait;
    }

    qp.receive = queue.cached.pop();
    trace_match(*qp.receive, cause);
    if (queue.known() < queue.limit) {
        refresh(queue);
    } else if (!queue.fetching && queue.cached.size() <= batch(queue) / 2) {
        start(queue, queue.unfetched() < batch(queue));
    }
    return Outcome::taken;
}

void ReceiveFetch::refresh(ReceiveQueue& queue) {
    if (queue.fetching) {
        queue.fetch_again = true;
    } else {
        start(queue, true);
    }
}

std::uint32_t ReceiveFetch::batch(const ReceiveQueue& queue) const {
    return std::clamp(card::prefetch_headroom >> queue.ring.log_stride, 1U,
                      static_cast<std::uint32_t>(parameters().hca.receive_prefetch));
}

QueuePair* ReceiveFetch::failed_owner(const ReceiveQueue& queue) const {
    QueuePair* owner = queue.shared ? nullptr : qps_.find(queue.number);
    return owner != nullptr && owner->state == QpState::error ? owner : nullptr;
}

// The WQEs are read right behind the record, which will tell how many of them were posted.
void ReceiveFetch::start(ReceiveQueue& queue, bool read_record) {
    queue.fetching = true;
    fetches_.push(&queue);
    if (read_record) {
        dma_.read(queue.doorbell_record, sizeof(card::ReceiveRecord),
                  [this](const DmaResult& read) { on_record(read); });
    }
    const std::uint32_t count = std::min(batch(queue), (1U << queue.ring.log_size) - queue.next_slot);
    dma_.read(queue.ring.address + (std::uint64_t{queue.next_slot} << queue.ring.log_stride),
              count << queue.ring.log_stride, [this](const DmaResult& read) { on_wqes(read); });
    if (failed_owner(queue) != nullptr) {
        watch_.watch(queue);
    }
}

void ReceiveFetch::on_record(const DmaResult& read) {
    trace(stage::receive_record_fetch, RequestId::none, since(read.issued), read.size);
    ReceiveQueue& queue = *fetches_.front();
    queue.posted_as_of = read.issued;
    if (read.data != nullptr) {
        queue.posted = load<card::ReceiveRecord>(read.data).posted();
    }
    if (!queue.retired && queue.known() < queue.limit) {
        queue.limit = 0;
        events_.raise_async(card::EventType::srq_limit_reached, queue.number);
    }
}

void ReceiveFetch::on_wqes(const DmaResult& read) {
    trace(stage::receive_wqe_fetch, RequestId::none, since(read.issued), read.size);
    const ReceiveQueuePtr queue = fetches_.pop();
    queue->fetching = false;
    if (!queue->retired) {
        accept_wqes(*queue, read);
        QueuePair* failed = failed_owner(*queue);
        if (failed != nullptr) {
            completer_.flush_receives(*failed);
        }
        if (std::exchange(queue->fetch_again, false) || (failed != nullptr && queue->unfetched() > 0)) {
            refresh(*queue);
        }
    }
    if (queue->waiter != nullptr) {
        std::exchange(queue->waiter, nullptr)->arrive();
    }
}

void ReceiveFetch::accept_wqes(ReceiveQueue& queue, const DmaResult& read) {
    const std::uint32_t stride = 1U << queue.ring.log_stride;
    const std::uint32_t slot_mask = (1U << queue.ring.log_size) - 1;
    const WorkQueue kind = queue.shared ? WorkQueue::shared_receive : WorkQueue::receive;

    // An SRQ is a linked list, so the batch ends where the list leaves the ring's order.
    std::uint32_t slot = queue.next_slot;
    for (std::uint32_t start = 0; start < read.size && slot == queue.next_slot && queue.unfetched() > 0 &&
                                  queue.cached.size() < 2 * std::size_t{batch(queue)};
         start += stride, ++slot) {
        ReceiveRequest request;
        request.id = request_id(lid(), kind, queue.number, queue.fetched);
        request.index = static_cast<std::uint16_t>(queue.shared ? slot : queue.fetched);
        queue.next_slot = (slot + 1) & slot_mask;
        // A ring that cannot be read yields receives without buffers, which fail when they are used.
        if (read.data != nullptr) {
            std::uint32_t position = start;
            if (queue.shared) {
                queue.next_slot = load<card::SrqLinkSegment>(read.data + start).next_slot.get() & slot_mask;
                position += sizeof(card::SrqLinkSegment);
            }
            for (; position < start + stride; position += sizeof(card::DataSegment)) {
                const auto segment = load<card::DataSegment>(read.data + position);
                if (segment.is_terminator()) {
                    break;
                }
                request.segments.push_back(
                    {segment.address.get(), segment.byte_count.get(), segment.lkey.get()});
                request.length += segment.byte_count.get();
            }
        }
        queue.cached.push(std::move(request));
        ++queue.fetched;
    }
}

void ReceiveFetch::trace_match(const ReceiveRequest& request, RequestId cause) const {
    if (!tracing()) {
        return;
    }
    std::vector<card::DataSegment> wqe;
    wqe.reserve(request.segments.size());
    for (const Segment& segment : request.segments) {
        wqe.push_back({card::Be32(segment.length), card::Be32(segment.key), card::Be64(segment.address)});
    }
    const Evidence evidence{Evidence::Kind::receive_wqe, reinterpret_cast<const std::uint8_t*>(wqe.data()),
                            wqe.size() * sizeof(card::DataSegment)};
    trace({stage::match_receive, resource(Block::scatter), request.id, cause, now(), now(), now(), 0,
           evidence});
}

}  // namespace hcasim::model
