#include "model/mlx4/ring_reader.h"

#include <algorithm>

#include "hcasim/mlx4/wqe.h"

namespace hcasim::model {

namespace {

// The adapter reads no further ahead of a QP's work than the driver allows for.
std::uint32_t room_to_read(const QueuePair& qp) {
    const std::size_t most = std::max(card::prefetch_headroom >> qp.context.send_ring.log_stride, 1U);
    return static_cast<std::uint32_t>(
        std::min(most - std::min(most, qp.requester.unstarted()), qp.free_send_slots()));
}

bool is_next_wqe(const QueuePair& qp, const std::uint8_t* wqe) {
    return load<mlx4::ControlSegment>(wqe).owner() ==
           card::owner_bit(qp.fetch.next_wqe, 1U << qp.context.send_ring.log_size);
}

}  // namespace

std::uint32_t OwnerBitReader::on_doorbell(QueuePair& qp, const WqeHead& /*rung*/) {
    auto& fetch = qp.fetch;
    if (fetch.reads == 0 && !fetch.more && !fetch.rung) {
        fetch.announced = fetch.next_wqe;
    }
    const std::uint32_t wqe = fetch.announced++;
    const std::uint32_t ahead = std::max(static_cast<std::int32_t>(wqe - fetch.next_wqe), 0);
    if (ahead < room_to_read(qp)) {
        read_ring(qp, fetch.next_wqe + ahead, static_cast<std::uint32_t>(hca_.first_fetch), false);
    } else {
        fetch.rung = true;
        resume(qp);
    }
    return wqe;
}

std::uint32_t OwnerBitReader::on_unused_copy(QueuePair& qp, const WqeHead& copy) {
    const auto distance = static_cast<std::int16_t>(copy.counter - qp.fetch.next_wqe);
    if (distance >= 0) {
        on_doorbell(qp, copy);
    }
    return qp.fetch.next_wqe + distance;
}

void OwnerBitReader::resume(QueuePair& qp) {
    auto& fetch = qp.fetch;
    if (fetch.reading_on || !(fetch.more || fetch.rung || (fetch.missed && qp.flushes_sends()))) {
        return;
    }
    const auto count = static_cast<std::uint32_t>(hca_.fetch_wqes);
    // They do if each doorbell is for one WQE, and not if it is for a list.
    const bool doorbells_keep_up = fetch.reads > 0 && fetch.announced - fetch.next_wqe <= fetch.reads;
    if (doorbells_keep_up || qp.requester.unstarted() > count / 2 || room_to_read(qp) == 0) {
        return;
    }
    fetch.reading_on = true;
    fetch.rung = false;
    read_ring(qp, fetch.next_wqe, std::min(count, room_to_read(qp)) << qp.context.send_ring.log_stride, true);
}

void OwnerBitReader::read_ring(QueuePair& qp, std::uint32_t first, std::uint32_t bytes, bool reads_on) {
    // With one WQE comes the next control segment, to show whether another read is worth while.
    const std::uint32_t least = (1U << qp.context.send_ring.log_stride) + sizeof(mlx4::ControlSegment);
    fetch_.read_ring({&qp, first, reads_on}, std::max(bytes, least));
}

SendRequest* OwnerBitReader::on_read(const RingRead& asked, const DmaResult& read) {
    QueuePair& qp = *asked.qp;
    // A read that began after the next WQE has a huge offset here, and so brings nothing.
    const std::uint32_t stride = 1U << qp.context.send_ring.log_stride;
    std::uint64_t offset = std::uint64_t{qp.fetch.next_wqe - asked.first} * stride;
    SendRequest* last = nullptr;
    for (; offset + stride <= read.size && room_to_read(qp) > 0 && is_next_wqe(qp, read.data + offset);
         offset += stride) {
        last = &fetch_.take_read(qp, read.data + offset, stride, read, last == nullptr);
    }
    qp.fetch.more = offset + sizeof(mlx4::ControlSegment) > read.size || is_next_wqe(qp, read.data + offset);
    return last;
}

}  // namespace hcasim::model
