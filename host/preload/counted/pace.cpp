#include "host/preload/counted/pace.h"

#include <algorithm>
#include <utility>

#include "host/preload/activity.h"
#include "host/preload/counted/counted_thread.h"
#include "host/preload/counted/parking.h"
#include "host/preload/counted/seclusion.h"
#include "host/preload/counted/stretch.h"
#include "host/preload/counted/waits.h"
#include "host/preload/counting.h"
#include "host/preload/register_pages.h"
#include "host/preload/spin.h"
#include "host/preload/thread.h"
#include "host/preload/x86_64/direct_stores.h"

namespace hcasim::preload {
namespace {

// A signal from outside the run is noticed within this.
constexpr Time longest_run = std::chrono::microseconds(50);
constexpr std::uint64_t turns_before_seclusion = 128;
constexpr Time least_useful_seclusion = std::chrono::microseconds(20);
constexpr std::uint64_t most_turns_between_seclusions = 4096;

thread_local std::int64_t granted_balance = 0;
thread_local std::int64_t withheld_balance = 0;  // so that it comes out for the next sample
thread_local bool has_computed = false;
thread_local Time next_look_at_parked{};

void end_turn_at_horizon() {
    ++stretch.turns;
    if (thread.was_secluded && now() - thread.slot->resumed_at >= least_useful_seclusion) {
        stretch.next_seclusion_turn = 0;
    }
    const bool only_computes = now() - stretch.latest_look > longest_run / 4 || !is_spinning();
    // A program with direct verbs may be watching its CQs, which seclusion does not lock.
    if (only_computes && !locks_register_pages() &&
        stretch.turns >= std::max(turns_before_seclusion, stretch.next_seclusion_turn) &&
        !counted_thread->laps.is_following()) {
        // Locking pages is dear, so unless this goes well the next attempt must wait.
        stretch.next_seclusion_turn = stretch.turns + std::min(stretch.turns, most_turns_between_seclusions);
        seclude();
    } else {
        ask(protocol::Call::sync);
    }
}

Time unsettled_clock() {
    return now() + Time{thread_words.balance - granted_balance};
}

void withhold_balance_for_sample() {
    const std::int64_t until_sample = (unsettled_clock() - next_sample()).count() - 1;
    withheld_balance =
        std::max<std::int64_t>(std::min<std::int64_t>(until_sample, -1) - thread_words.balance, 0);
    thread_words.balance += withheld_balance;
    granted_balance += withheld_balance;
}

}  // namespace

void settle_balance() {
    const std::int64_t spent = thread_words.balance - std::exchange(granted_balance, thread_words.balance);
    now() = std::min(now() + Time{spent}, never - Time{1});
    has_computed = true;
}

void keep_pace(bool is_before_call) {
    const protocol::Slot& slot = *thread.slot;
    if (now() > slot.block_horizon.load(std::memory_order_relaxed) ||
        slot.loose.load(std::memory_order_relaxed) != 0) {
        const Hook hook;
        end_turn_at_horizon();
    } else if (has_parked_threads() &&
               (is_before_call || now() >= next_look_at_parked || counted_thread->laps.is_following())) {
        next_look_at_parked = now() + settings().costs.cache_transfer;
        if (mark_disturbed_threads()) {
            const Hook hook;
            ask(protocol::Call::sync);
        }
    }
}

void renew_balance() {
    Time until = std::min({thread.slot->block_horizon.load(std::memory_order_relaxed), now() + longest_run,
                           std::max(stretch.next_search, now())});
    if (has_parked_threads()) {
        until = std::min(until, next_look_at_parked);
    }
    if (direct_stores::are_under_way()) {
        until = now();
    }
    thread_words.balance = granted_balance = (now() - until).count() - 1;
    withhold_balance_for_sample();
}

bool came_out_only_for_sample(std::uint64_t place) {
    if (thread_words.balance >= withheld_balance) {
        sample_if_due(place, unsettled_clock());
        return false;
    }
    thread_words.balance -= withheld_balance;
    granted_balance -= withheld_balance;
    sample_if_due(place, unsettled_clock());
    withhold_balance_for_sample();
    return true;
}

void counting::before_verb() {
    if (is_secluded()) {
        ask(protocol::Call::sync);
    }
}

void counting::before_hand_over(protocol::Request& request) {
    end_seclusion();
    mark_disturbed_threads();
    if (!thread.is_counted) {
        return;
    }
    request.is_counted = 1;
    request.shares_memory = process.shares_memory ? 1 : 0;
    request.expects_dma = process.expects_dma ? 1 : 0;
    request.computed = std::exchange(has_computed, false) && now() > thread.only_laps_until ? 1 : 0;
    request.was_secluded = std::exchange(thread.was_secluded, false) ? 1 : 0;
    if (request.call != protocol::Call::wait && stretch.advances == thread.slot->idling.advances) {
        request.stretch = now() - stretch.began;
    }
    // Others are about to run, so the loop must be seen to go round again before it is trusted.
    stretch.reads_in_turn = 0;
    if (thread.frozen_clock) {
        abandon_search();
    }
}

}  // namespace hcasim::preload
