#include "host/preload/posting.h"

#include <initializer_list>

#include "host/preload/spin.h"

namespace hcasim::preload {
namespace {

struct TimedStep {
    DriverStep step;
    Time cost;
};

}  // namespace

void charge_wqe(DataPathCall& call, const WqeWork& work, const CallRecord& origin) {
    const auto times = [&](DriverStep step, std::uint64_t count) {
        return TimedStep{step, call.cost_of(step, static_cast<std::uint32_t>(count))};
    };
    const std::uint32_t once_if_first = work.is_first ? 1 : 0;
    const std::initializer_list<TimedStep> steps = {
        times(DriverStep::call, once_if_first),
        times(DriverStep::control_miss, work.misses_control ? once_if_first : 0),
        times(DriverStep::lock, once_if_first),
        times(DriverStep::stamp, 1 - once_if_first),
        times(DriverStep::build_wqe, 1),
        times(DriverStep::map_page, work.pages),
        times(DriverStep::build_segment, work.segments),
        times(DriverStep::copy_inline, (work.inline_bytes + 63) / 64),
    };
    Time built = now();
    for (const TimedStep& timed : steps) {
        built += timed.cost;
    }
    const Time stall = call.wait_of_fence_at(built);
    // One for each segment and one before the owner bit. mlx4_ib has a further one for each request.
    const Time barriers = call.cost_of(DriverStep::barrier, work.segments + (call.on_kernel_path() ? 2 : 1));
    call.record_post(DriverEvent::Kind::send_posted, now(), built + stall + barriers, origin, work.bytes);
    for (const TimedStep& timed : steps) {
        call.take_step(timed.step, timed.cost);
    }
    call.take_step(DriverStep::await_doorbell, stall);
    call.take_step(DriverStep::barrier, barriers);
}

void finish_send(DataPathCall& call) {
    call.pass_on_stores(false);
    call.take_step(DriverStep::stamp);
    call.take_step(DriverStep::unlock);
    made_progress();
}

// A refused post is often repeated until a poll makes room, so it is a look like an empty poll.
void charge_refusal(const DataPathCall& call) {
    now() +=
        call.cost_of(DriverStep::call) + call.cost_of(DriverStep::lock) + call.cost_of(DriverStep::unlock);
    call.before_poll();
    // Another thread's poll makes room too.
    looked_in_vain(call.handle() + 1,
                   protocol::wake_on_completion | (thread.is_counted ? protocol::wake_on_memory : 0U));
}

}  // namespace hcasim::preload
