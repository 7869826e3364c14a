#include <array>
#include <atomic>
#include <cstring>

#include "exercise.h"

namespace {

// The ring lies in the receiver's memory. The first word of the sender's memory counts the messages that were
// taken.
constexpr std::uint32_t slot_size = 256;
constexpr std::uint32_t slots = 64;
constexpr std::uint32_t credit_period = 16;
constexpr std::uint32_t signal_period = 32;

// It ends a slot, and the message lies just before it. A WRITE lands in order, so the number comes last.
struct Trailer {
    std::uint32_t length;
    std::uint32_t number;  // from 1, so that neither fresh memory nor the previous lap matches
};

std::uint32_t load(const std::uint8_t* word) {
    const std::uint32_t value = *reinterpret_cast<const volatile std::uint32_t*>(word);
    std::atomic_thread_fence(std::memory_order_acquire);
    return value;
}

// Inline data is copied by the post, so it needs no registered buffer that lasts until the completion.
bool write_inline(const Link& link, const void* data, std::uint32_t length, std::uint64_t offset) {
    static std::uint32_t posted = 0;
    ibv_sge piece{reinterpret_cast<std::uintptr_t>(data), length, 0};
    ibv_send_wr request{};
    request.opcode = IBV_WR_RDMA_WRITE;
    request.sg_list = &piece;
    request.num_sge = 1;
    request.wr.rdma = {link.remote_address + offset, link.rkey};
    const bool is_signalled = ++posted % signal_period == 0;
    request.send_flags = IBV_SEND_INLINE | (is_signalled ? IBV_SEND_SIGNALED : 0);
    // Only a completion frees slots of the send queue. This takes the one from two periods ago.
    if (is_signalled && posted > 2 * signal_period) {
        ibv_wc completion{};
        int found = 0;
        while (found == 0) {
            found = ibv_poll_cq(link.qp->send_cq, 1, &completion);
        }
        if (found < 0 || completion.status != IBV_WC_SUCCESS) {
            return false;
        }
    }
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(link.qp, &request, &refused) == 0;
}

std::size_t end_of_slot(std::uint32_t count) {
    return std::size_t{count % slots + 1} * slot_size;
}

}  // namespace

bool send_message(const Link& link, const std::uint8_t* message, std::uint32_t length) {
    static std::uint32_t sent = 0;
    while (sent - load(link.memory) == slots) {
    }
    const Trailer trailer{length, sent + 1};
    std::array<std::uint8_t, longest_message + sizeof trailer> bytes;
    std::memcpy(bytes.data(), message, length);
    std::memcpy(bytes.data() + length, &trailer, sizeof trailer);
    const std::uint32_t total = length + sizeof trailer;
    return write_inline(link, bytes.data(), total, end_of_slot(sent++) - total);
}

std::uint32_t receive_message(const Link& link, std::uint8_t* message) {
    static std::uint32_t taken = 0;
    const std::uint8_t* trailer = link.memory + end_of_slot(taken) - sizeof(Trailer);
    while (load(trailer + offsetof(Trailer, number)) != taken + 1) {
    }
    const std::uint32_t length = load(trailer + offsetof(Trailer, length));
    std::memcpy(message, trailer - length, length);
    const bool has_told = ++taken % credit_period != 0 || write_inline(link, &taken, sizeof taken, 0);
    return has_told ? length : 0;
}
