#include <atomic>
#include <stdexcept>

#include "exercise.h"

namespace {

// A key lies at most `reach` slots after its home, so that one READ fetches all the places where it can be.
constexpr std::size_t homes = 60'000;
constexpr std::size_t reach = 12;

// Requests and answers are written into a ring behind the table. The number comes last, and says that a slot
// is new.
struct Slot {
    std::uint64_t content;
    std::uint64_t number;
};
constexpr std::size_t ring_offset = (homes + reach) * sizeof(Item);
constexpr std::uint64_t window = 32;
constexpr std::uint64_t signal_period = 32;

std::size_t offset_of_home(std::uint64_t key) {
    return key % homes * sizeof(Item);
}

Item* place_among(std::uint8_t* bytes, std::uint64_t key) {
    auto* item = reinterpret_cast<Item*>(bytes);
    for (const Item* end = item + reach; item != end; ++item) {
        if (item->key == key || item->key == 0) {
            return item;
        }
    }
    return nullptr;
}

std::uint64_t value_among(std::uint8_t* bytes, std::uint64_t key) {
    const Item* item = place_among(bytes, key);
    return item != nullptr ? item->value : 0;
}

void post(const Link& link, ibv_wr_opcode opcode, ibv_sge piece, std::size_t offset, unsigned flags) {
    ibv_send_wr request{};
    request.opcode = opcode;
    request.sg_list = &piece;
    request.num_sge = 1;
    request.send_flags = flags;
    request.wr.rdma = {link.remote_address + offset, link.rkey};
    if (ibv_send_wr* refused = nullptr; ibv_post_send(link.qp, &request, &refused) != 0) {
        throw std::runtime_error("ibv_post_send failed");
    }
}

void await_completion(const Link& link) {
    ibv_wc completion{};
    while (ibv_poll_cq(link.qp->send_cq, 1, &completion) == 0) {
    }
    if (completion.status != IBV_WC_SUCCESS) {
        throw std::runtime_error(ibv_wc_status_str(completion.status));
    }
}

// Each end counts its messages from 1.
std::uint64_t written = 0;
std::uint64_t taken = 0;

void write_next(const Link& link, std::uint64_t content) {
    const Slot slot{content, ++written};
    const bool is_signalled = written % signal_period == 0;
    if (is_signalled && written > signal_period) {
        await_completion(link);  // that of a period ago
    }
    post(link, IBV_WR_RDMA_WRITE, {reinterpret_cast<std::uintptr_t>(&slot), sizeof slot, 0},
         ring_offset + written % window * sizeof slot,
         IBV_SEND_INLINE | (is_signalled ? IBV_SEND_SIGNALED : 0));
}

std::uint64_t take_next(const Link& link) {
    const volatile Slot& slot = reinterpret_cast<Slot*>(link.memory + ring_offset)[++taken % window];
    while (slot.number != taken) {
    }
    std::atomic_thread_fence(std::memory_order_acquire);
    return slot.content;
}

}  // namespace

void build_store(const Link& link, const std::vector<Item>& items) {
    for (const Item& item : items) {
        Item* place = place_among(link.memory + offset_of_home(item.key), item.key);
        if (place == nullptr) {
            throw std::runtime_error("the table is too crowded");
        }
        *place = item;
    }
}

std::uint64_t get_by_read(const Link& link, std::uint64_t key) {
    post(link, IBV_WR_RDMA_READ,
         {reinterpret_cast<std::uintptr_t>(link.memory), reach * sizeof(Item), link.lkey},
         offset_of_home(key), IBV_SEND_SIGNALED);
    await_completion(link);
    return value_among(link.memory, key);
}

// An answer frees its request's slot, so the window is all the flow control that there needs to be.
void get_by_rpc(const Link& link, const std::uint64_t* keys, std::uint64_t* values, int count) {
    for (int asked = 0, answered = 0; answered < count; ++answered) {
        for (; asked < count && written - taken < window; ++asked) {
            write_next(link, keys[asked]);
        }
        values[answered] = take_next(link);
    }
}

void answer_rpcs(const Link& link, int count) {
    for (; count > 0; --count) {
        const std::uint64_t key = take_next(link);
        write_next(link, value_among(link.memory + offset_of_home(key), key));
    }
}
