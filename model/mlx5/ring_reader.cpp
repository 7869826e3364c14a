#include "model/mlx5/ring_reader.h"

#include <algorithm>

namespace hcasim::model {

std::uint32_t IndexedReader::on_doorbell(QueuePair& qp, const WqeHead& rung) {
    auto& fetch = qp.fetch;
    if (fetch.rung_slot == fetch.next_slot ||
        static_cast<std::int32_t>(fetch.announced - fetch.next_wqe) < 0) {
        fetch.announced = fetch.next_wqe;
    }
    // A doorbell that comes late, or that names more than the ring can hold, says nothing.
    const std::uint32_t posted = static_cast<std::uint16_t>(rung.counter + rung.chunks() - fetch.rung_slot);
    if (fetch.rung_slot - fetch.next_slot + posted <= 1U << qp.context.send_ring.log_size) {
        fetch.rung_slot += posted;
        resume(qp);
    }
    return fetch.announced++;
}

void IndexedReader::resume(QueuePair& qp) {
    constexpr std::size_t most_ahead = card::prefetch_headroom / card::wqe_chunk;
    auto& fetch = qp.fetch;
    const std::uint32_t slots = 1U << qp.context.send_ring.log_size;
    const auto longest = static_cast<std::uint32_t>(hca_.first_fetch / card::wqe_chunk);
    while (fetch.asked_slot != fetch.rung_slot) {
        const std::uint32_t chunks =
            std::min({longest, fetch.rung_slot - fetch.asked_slot, slots - fetch.asked_slot % slots});
        const std::size_t coming = fetch.asked_slot - fetch.next_slot;
        const std::size_t held = qp.requester.unstarted();
        if ((held + fetch.reads > 0 && held + coming + chunks > most_ahead) ||
            coming + chunks > qp.free_send_slots()) {
            return;
        }
        fetch_.read_ring({&qp, fetch.asked_slot}, chunks * card::wqe_chunk);
        fetch.asked_slot += chunks;
    }
}

SendRequest* IndexedReader::on_read(const RingRead& asked, const DmaResult& read) {
    std::vector<std::uint8_t>& bytes = asked.qp->fetch.start;
    bytes.insert(bytes.end(), read.data, read.data + read.size);
    SendRequest* last = nullptr;
    std::size_t offset = 0;
    while (offset < bytes.size()) {
        const std::uint32_t size = mlx5_family().head_of(&bytes[offset]).chunks() * card::wqe_chunk;
        if (offset + size > bytes.size()) {
            break;
        }
        last = &fetch_.take_read(*asked.qp, &bytes[offset], size, read, last == nullptr);
        offset += size;
    }
    bytes.erase(bytes.begin(), bytes.begin() + static_cast<std::ptrdiff_t>(offset));
    return last;
}

}  // namespace hcasim::model
