// What a thread did on the data path while it ran ahead of the model, each with its simulated time.
#pragma once

#include <cstdint>
#include <iterator>

#include "hcasim/stage.h"
#include "hcasim/time.h"

namespace hcasim {

struct DriverEvent {
    enum class Kind : std::uint16_t {
        // `size` bytes, which follow this record, left the core for offset `value` of the device file. If the
        // program
        // stored them itself, and not in a verb, the `handle` is no_handle.
        mmio_write,
        // The owner word of the next send WQE of QP `handle` was stored. Until `ended`, DMA must not see it.
        // `value` is its message's size. In a traced run, a CallRecord follows this and the next two.
        send_posted,
        // The doorbell record of QP or SRQ `handle` grew by one. Until `ended`, DMA must not see that.
        receive_posted,
        shared_receive_posted,
        // For traces only: a poll took `value` entries from CQ `handle`.
        polled,
        // For traces only: the DriverStep `value` of the latest post on QP `handle`.
        step,
        // For diagnoses only, and all about queue `handle`. A RefusedPost follows the first two, and a
        // LentBuffer, which belongs to the latest send, the last.
        send_refused,
        receive_refused,
        room_made,
        buffer_lent,
        // For diagnoses only. A Complaint follows the first, and the ibv_ah_attr of a new handle the second.
        complained,
        address_made,
        // For traces only, and of no device. The thread was in the ThreadState `value`; a sample stands for
        // that much computing at the CallRecord that follows; the text that follows names a span.
        activity,
        sample,
        span,
    };

    static constexpr std::uint32_t no_handle = UINT32_MAX;

    bool is_direct_store() const { return kind == Kind::mmio_write && handle == no_handle; }

    Kind kind = Kind::step;
    std::uint16_t size = 0;
    std::int32_t descriptor = -1;  // of the device file
    std::uint32_t handle = 0;      // as the uverbs command that made the object returned it
    std::uint32_t value = 0;
    Time started{};
    Time ended{};
};
static_assert(sizeof(DriverEvent) == 32);

enum class ThreadState : std::uint32_t { computing, verbs, waiting, sleeping, await_core, count };

// Addresses within instructions of the program.
struct CallRecord {
    std::uint64_t place = 0;
    std::uint64_t outer_place = 0;  // of the call that led there, if the function has a plain frame
    std::uint64_t wr_id = 0;
};

struct RefusedPost {
    std::uint64_t wr_id = 0;
    std::uint64_t inline_bytes = 0;
    std::uint32_t sges = 0;
};

struct LentBuffer {
    std::uint64_t address = 0;
    std::uint32_t length = 0;
    std::uint32_t lkey = 0;
    std::uint32_t index = 0;  // in the request's list
};

// The steps of post and poll that cost CPU time.
enum class DriverStep : std::uint32_t {
    call,
    lock,
    build_wqe,
    build_segment,
    copy_inline,  // per 64 bytes
    barrier,
    doorbell,
    blueflame,  // per 64 bytes
    flush,      // the fence after a BlueFlame copy
    stamp,
    unlock,
    build_receive,
    poll_empty,
    poll_entry,
    map_page,
    await_doorbell,  // the longest that a fence waits for an earlier doorbell to leave the core
    control_miss,    // of a control structure on another NUMA node than the thread
    count,
};

constexpr Stage stage_of(DriverStep step) {
    using namespace stage;
    constexpr Stage stages[] = {call,           lock,          build_wqe,      build_segment, copy_inline,
                                barrier,        ring_doorbell, copy_blueflame, flush,         stamp,
                                unlock,         build_receive, poll_empty,     poll_entry,    map_page,
                                await_doorbell, control_miss};
    static_assert(std::size(stages) == static_cast<std::size_t>(DriverStep::count));
    return stages[static_cast<std::uint32_t>(step)];
}

}  // namespace hcasim
