#include "host/preload/thread.h"

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <utility>

#include "host/preload/activity.h"
#include "host/preload/baton.h"
#include "host/preload/counting.h"
#include "host/preload/machine.h"
#include "host/preload/signals.h"
#include "host/preload/spin.h"
#include "host/preload/syscall.h"

namespace hcasim::preload {
namespace {

using protocol::ThreadActivity;
using protocol::Turn;

// One gap between calls in so many is timed, to estimate the computing that goes uncharged.
constexpr std::uint64_t gap_sampling_period = 127;
// Below this a gap is mostly our own traps; above the other, the watchdog accounts for it.
constexpr std::int64_t least_counted_gap_ns = 4'000;
constexpr std::int64_t most_counted_gap_ns = 50'000;
// On a slow host our traps take longer, and so does reading its clock.
constexpr std::int64_t least_counted_gap_in_clock_reads = 10;
// A lone long gap is most likely one of the host's interrupts.
constexpr std::uint64_t most_calls_between_counted_gaps = 64 * gap_sampling_period;

void submit(protocol::Request request) {
    request.progressed = thread.progressed ? 1 : 0;
    request.spinning = is_spinning() ? 1 : 0;
    thread.progressed = false;
    counting::before_hand_over(request);
    thread.slot->request = request;
    hand_over(*thread.slot);
}

const protocol::Reply& await_reply() {
    protocol::Slot& slot = *thread.slot;
    await_turn(slot);
    if (slot.reply.finish != 0) {
        // This flushes every stream, and unlike fflush it takes no lock that a parked thread may hold.
        process.block->real_clock.store(1);
        fcloseall();
        if (slot.reply.value != 0) {
            die("the fabric has gone down, so this program ends");
        }
        raw(SYS_exit_group, 0);
    }
    if (slot.reply.signalled != 0) {
        // The kernel delivers a pending signal on the way back from any call.
        raw(SYS_getpid);
    }
    if (slot.reply.changed != 0) {
        restart_laps();
    }
    machine::resumed();
    return slot.reply;
}

void adopt_unseen_thread() {
    thread.slot = claim_slot();
    if (thread.slot == nullptr) {
        die("a process has too many threads");
    }
    announce_thread(slot_index(*thread.slot));
    await_reply();
    restart_activity();
}

// Of a thread that has had to wait for the answer to `request`.
ThreadState state_during(const protocol::Request& request) {
    if ((request.wakers & protocol::spin_wakers) != 0) {
        return ThreadState::waiting;
    }
    return request.call == protocol::Call::sync || request.call == protocol::Call::yield
               ? ThreadState::await_core
               : ThreadState::sleeping;
}

void account_for_gap() {
    thread.measuring_gap = false;
    const std::int64_t ended_ns = real_cpu_ns();
    const std::int64_t gap = std::max<std::int64_t>(ended_ns - thread.left_at_cpu_ns, 0);
    if (gap <= least_counted_gap_ns || gap <= least_counted_gap_in_clock_reads * (real_cpu_ns() - ended_ns)) {
        return;
    }
    const std::uint64_t calls = thread.slot->hooks.load(std::memory_order_relaxed);
    if (calls - std::exchange(thread.calls_at_long_gap, calls) <= most_calls_between_counted_gaps) {
        thread.slot->computing_ns += std::min(gap, most_counted_gap_ns) * std::int64_t{gap_sampling_period};
    }
}

}  // namespace

protocol::Slot* claim_slot() {
    for (std::uint32_t index = 0; index < settings().slot_count; ++index) {
        protocol::Slot& slot = process.block->slots[index];
        Turn unused = Turn::unused;
        if (slot.turn.compare_exchange_strong(unused, Turn::simulator)) {
            return &slot;
        }
    }
    admit(protocol::Doubt::too_many_threads);
    return nullptr;
}

void begin_thread(protocol::Slot& slot) {
    thread.slot = &slot;
    thread.measuring_gap = false;
    const Hook hook;
    if (process.trapping) {
        machine::begin_thread();
    }
    await_reply();
    restart_activity();
}

Hook::Hook() {
    ++thread.depth;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (thread.depth > 1) {
        return;
    }
    if (thread.slot == nullptr) {
        adopt_unseen_thread();
    }
    protocol::Slot& slot = *thread.slot;
    slot.activity.store(ThreadActivity::hook, std::memory_order_relaxed);
    slot.hooks.store(slot.hooks.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    if (thread.measuring_gap) {
        account_for_gap();
    }
    if (slot.loose.load(std::memory_order_relaxed) != 0 && on_simulated_time()) {
        ask(protocol::Call::sync);
    }
}

Hook::~Hook() {
    if (thread.depth == 1) {
        thread.slot->activity.store(thread.is_counted ? ThreadActivity::counted : ThreadActivity::program,
                                    std::memory_order_relaxed);
        if (!thread.is_counted &&
            thread.slot->hooks.load(std::memory_order_relaxed) % gap_sampling_period == 0) {
            thread.measuring_gap = true;
            thread.left_at_cpu_ns = real_cpu_ns();
        }
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    --thread.depth;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (thread.depth > 0 || thread.is_counted) {
        return;
    }
    if (thread.deferred_signals != 0 && !thread.is_in_trap) {
        deliver_deferred_signals();
    }
    if (process.counts && !thread.is_in_trap) {
        counting::seek_cache();
    } else if (!process.counts && thread.spin_expected_at &&
               thread.slot->idling.advances >= *thread.spin_expected_at) {
        thread.spin_expected_at.reset();
        machine::expect_spin();
    }
}

const protocol::Reply& ask(protocol::Request request) {
    const Time asked_at = now();
    submit(request);
    const protocol::Reply& reply = await_reply();
    thread.delayed_until = now() > asked_at ? now() : thread.delayed_until;
    spent(state_during(request), asked_at);
    return reply;
}

void flush_journal() {
    protocol::Slot& slot = *thread.slot;
    const protocol::Reply pending = slot.reply;
    slot.request = {protocol::Call::flush_journal};
    hand_over(slot);
    await_reply();
    slot.reply = pending;
}

const protocol::Reply& ask(protocol::Call call, std::initializer_list<std::int64_t> arguments, Time until) {
    protocol::Request request;
    request.call = call;
    request.until = until;
    std::copy(arguments.begin(), arguments.end(), request.arguments.begin());
    return ask(request);
}

void take_leave(protocol::Call call, std::int64_t argument) {
    protocol::Request request;
    request.call = call;
    request.arguments[0] = argument;
    report_activity();
    submit(request);
}

void set_request_text(std::string_view text) {
    auto& field = thread.slot->text;
    const std::size_t size = std::min(text.size(), field.size() - 1);
    std::copy_n(text.data(), size, field.data());
    field[size] = '\0';
}

void notify_io(bool has_closed) {
    if (thread.slot->others_wait_for_io != 0) {
        ask(protocol::Call::notify_io, {has_closed ? 1 : 0});
    }
}

std::int64_t real_cpu_ns() {
    timespec used{};
    raw(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1'000'000'000 + used.tv_nsec;
}

}  // namespace hcasim::preload
