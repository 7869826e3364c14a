#include "host/kernel/driver/send_ring.h"

#include <algorithm>
#include <array>

namespace hcasim::host {
namespace {

using WqeBytes = std::array<std::uint8_t, 1024>;

// The last of them may lie at the start of the ring.
bool read_slots(const KernelQp& qp, std::uint32_t first, std::uint32_t count, WqeBytes& wqe) {
    const card::SendQueueGrant& ring = qp.shape.send;
    for (std::uint32_t done = 0; done < count; ++done) {
        const std::uint64_t slot = (first + done) & (ring.slots - 1);
        if (!qp.adapter.memory.read(qp.send_ring.address() + slot * ring.stride,
                                    &wqe.at(std::size_t{done} * ring.stride), ring.stride)) {
            return false;
        }
    }
    return true;
}

}  // namespace

std::vector<std::uint32_t> follow_send_ring(KernelQp& qp, const model::WqeHead& rung) {
    const model::Family& family = qp.adapter.family;
    const card::SendQueueGrant& ring = qp.shape.send;
    const bool counts_chunks = family.traits.counts_chunks;
    auto& followed = qp.followed;
    followed.slot = counts_chunks ? followed.slot : qp.sends.posted();
    followed.sequence_in_slot.resize(counts_chunks ? ring.slots : 0);
    const std::uint32_t span =
        counts_chunks ? static_cast<std::uint16_t>(rung.counter + rung.chunks() - followed.slot) : ring.slots;

    std::vector<std::uint32_t> sizes;
    WqeBytes wqe{};
    model::SendRequest request;
    for (const std::uint32_t first = followed.slot;
         span <= ring.slots && followed.slot - first < span && read_slots(qp, followed.slot, 1, wqe);) {
        const model::WqeHead head = family.head_of(wqe.data());
        const std::uint32_t count = counts_chunks ? head.chunks() : 1;
        if (counts_chunks) {
            read_slots(qp, followed.slot, count, wqe);
            followed.sequence_in_slot[followed.slot % ring.slots] = followed.posts++;
        } else if (head.owner != card::owner_bit(followed.slot, ring.slots)) {
            break;
        }
        family.parse_wqe(wqe.data(), count * ring.stride, qp.shape.service, request);
        sizes.push_back(request.length);
        followed.slot += count;
    }
    return sizes;
}

bool holds_signalled_request(const KernelQp& qp) {
    const model::Family& family = qp.adapter.family;
    const card::SendQueueGrant& ring = qp.shape.send;
    const bool counts_chunks = family.traits.counts_chunks;
    const std::uint32_t end = counts_chunks ? qp.followed.rung : qp.sends.posted();
    WqeBytes wqe{};
    for (std::uint32_t age = 1, requests = 0; age <= ring.slots && requests < ring.max_wr; ++age) {
        if (!read_slots(qp, end - age, 1, wqe)) {
            return true;
        }
        // A chunk that starts a WQE names its own place and its QP.
        const model::WqeHead head = family.head_of(wqe.data());
        if (!counts_chunks ||
            (head.counter == static_cast<std::uint16_t>(end - age) && head.qpn == qp.qpn.get())) {
            if (head.signalled) {
                return true;
            }
            ++requests;
        }
    }
    return false;
}

}  // namespace hcasim::host
