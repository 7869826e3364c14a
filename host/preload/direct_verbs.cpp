// The preload's part of <hcasim/dv.h>: the functions that it looks up, and what has to do with time.
#include <algorithm>
#include <cerrno>

#include "hcasim/dv.h"
#include "host/preload/activity.h"
#include "host/preload/data_path.h"
#include "host/preload/signals.h"
#include "host/preload/spin.h"

namespace hcasim::preload {
namespace {

const hcasimdv_ops* providers_verbs = nullptr;
hcasimdv_ops offered_verbs;

int set_driver_path(ibv_context* context, hcasimdv_path path) {
    const int error = providers_verbs->set_path(context, path);
    if (error == 0) {
        descriptor(context->cmd_fd).on_kernel_path = path == HCASIMDV_PATH_KERNEL;
    }
    return error;
}

int set_control_misses(ibv_context* context, std::uint32_t lines) {
    constexpr std::uint32_t most_lines = 64;
    if (lines > most_lines) {
        return EINVAL;
    }
    descriptor(context->cmd_fd).control_misses = static_cast<std::uint8_t>(lines);
    return 0;
}

int query_step(std::uint32_t index, hcasimdv_step* step) {
    if (index >= time_in_step.size()) {
        return ENOENT;
    }
    *step = {stage_of(static_cast<DriverStep>(index)).name,
             static_cast<std::uint64_t>(time_in_step[index].count())};
    return 0;
}

// Computes in slices, between which interrupts, signals and other threads of the core get their turn.
void compute(Time left, const CallRecord& caller) {
    constexpr Time least_slice = std::chrono::microseconds(5);
    while (left > Time{}) {
        if (thread.deferred_signals != 0) {
            deliver_deferred_signals();
        }
        const Hook hook;
        made_progress();
        catch_up();
        const Time undisturbed = thread.slot->horizon.load(std::memory_order_relaxed) - now();
        const Time slice = std::min(left, std::max(undisturbed, least_slice));
        now() += slice;
        computed_at(caller, now() - slice);
        left -= slice;
    }
}

}  // namespace
}  // namespace hcasim::preload

// Our provider calls this for each context that it opens.
HCASIM_EXPORT void hcasim_offer_direct_verbs(ibv_context* context, const hcasimdv_ops* verbs) {
    using namespace hcasim::preload;
    if (!descriptor(context->cmd_fd).is_device) {
        return;
    }
    providers_verbs = verbs;
    hcasimdv_ops completed = *verbs;
    completed.set_path = set_driver_path;
    completed.set_control_misses = set_control_misses;
    completed.query_step = query_step;
    offered_verbs = completed;
    descriptor(context->cmd_fd).has_direct_verbs = true;
    if (settings().starts_on_kernel_path != 0) {
        set_driver_path(context, HCASIMDV_PATH_KERNEL);
    }
}

HCASIM_EXPORT const hcasimdv_ops* hcasim_direct_verbs(ibv_context* context) {
    using namespace hcasim::preload;
    return context != nullptr && descriptor(context->cmd_fd).has_direct_verbs ? &offered_verbs : nullptr;
}

// Fails where the program keeps the wall clock, and so must really spin.
HCASIM_EXPORT int hcasim_compute(std::uint64_t nanoseconds) {
    using namespace hcasim::preload;
    if (!on_simulated_time()) {
        return ENOSYS;
    }
    constexpr auto longest = std::chrono::duration_cast<std::chrono::nanoseconds>(hcasim::never);
    compute(std::chrono::nanoseconds(std::min<std::uint64_t>(nanoseconds, longest.count())),
            caller_of(__builtin_frame_address(0)));
    return 0;
}

// With null, it ends the latest span.
HCASIM_EXPORT void hcasim_mark_span(const char* name) {
    using namespace hcasim::preload;
    if (on_simulated_time()) {
        const Hook hook;
        name != nullptr ? begin_span(name) : end_span();
    }
}
