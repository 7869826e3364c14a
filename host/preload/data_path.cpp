#include "host/preload/data_path.h"

#include <algorithm>
#include <cstring>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/preload/activity.h"
#include "host/preload/baton.h"
#include "host/preload/counting.h"
#include "host/preload/evidence.h"
#include "host/preload/jitter.h"
#include "host/preload/journal.h"
#include "host/preload/spin.h"

namespace hcasim::preload {
namespace {

// On the real clock threads run at once, and must not mix up their stores to the pages that they share.
std::atomic<bool> pages_taken{false};

thread_local Time latest_doorbell = -never;

}  // namespace

DataPathCall::DataPathCall(int device_descriptor, std::uint32_t handle)
    : device_(descriptor(device_descriptor)),
      descriptor_(device_descriptor),
      handle_(handle),
      runs_freely_(!on_simulated_time()) {
    while (runs_freely_ && pages_taken.exchange(true, std::memory_order_acquire)) {
        raw(SYS_sched_yield);
    }
    counting::before_verb();
    now() += settings().costs.call_gap;
    add_jitter();
    began_ = now();
}

DataPathCall::~DataPathCall() {
    if (handle_ != DriverEvent::no_handle) {
        relock_register_pages();
    }
    spent(ThreadState::verbs, began_);
    if (runs_freely_) {
        pages_taken.store(false, std::memory_order_release);
        if (thread.slot->journal_written != thread.slot->journal_read) {
            ring_bell();
        }
        // The simulator needs a core more than a poller does.
        raw(SYS_sched_yield);
    }
}

Time DataPathCall::cost_of(DriverStep step, std::uint32_t times) const {
    if (step == DriverStep::control_miss && device_.control_misses) {
        return settings().costs.numa_distance * *device_.control_misses * times;
    }
    const auto& costs = on_kernel_path() ? settings().costs.kernel_steps : settings().costs.steps;
    return costs[static_cast<std::size_t>(step)] * times;
}

Time DataPathCall::wait_of_fence_at(Time time) const {
    return std::max(latest_doorbell + cost_of(DriverStep::await_doorbell), time) - time;
}

bool DataPathCall::misses_far_away(const void* control) const {
    return cost_of(DriverStep::control_miss) > Time{} && !runs_freely_ &&
           ask(protocol::Call::memory_node, {static_cast<std::int64_t>(to_word(control))}).value !=
               settings().numa.node_of(thread.slot->core);
}

void DataPathCall::take_step(DriverStep step, std::uint32_t times) {
    take_step(step, cost_of(step, times));
}

void DataPathCall::take_step(DriverStep step, Time cost) {
    const Time started = now();
    now() += cost;
    time_in_step[static_cast<std::size_t>(step)] += cost;
    if (settings().tracing != 0 && now() > started) {
        record(DriverEvent::Kind::step, started, now(), static_cast<std::uint32_t>(step));
    }
}

void DataPathCall::record(DriverEvent::Kind kind, Time started, Time ended, std::uint32_t value) const {
    write_journal({kind, 0, descriptor_, handle_, value, started, ended});
}

void DataPathCall::record_post(DriverEvent::Kind kind, Time started, Time ended, const CallRecord& origin,
                               std::uint32_t bytes) const {
    const std::uint16_t size = settings().tracing != 0 ? sizeof origin : 0;
    write_journal({kind, size, descriptor_, handle_, bytes, started, ended}, &origin);
}

void DataPathCall::before_poll() {
    if (on_simulated_time()) {
        before_look(protocol::wake_on_completion);
    }
}

void DataPathCall::after_poll(const void* cq, int found, bool is_whole_poll) const {
    const Time started = now();
    now() += cost_of(DriverStep::poll_empty, is_whole_poll ? 1 : 0) +
             cost_of(DriverStep::poll_entry, std::max(found, 0));
    if (found <= 0) {
        looked_in_vain(to_word(cq), protocol::wake_on_completion);
        return;
    }
    // The adapter wrote the entries into its own socket's cache.
    if (is_whole_poll && settings().numa.is_far_from_adapter(thread.slot->core)) {
        now() += settings().costs.numa_distance;
    }
    looked_and_found();
    note_completions();
    if (settings().tracing != 0) {
        record(DriverEvent::Kind::polled, started, now(), found);
    }
}

void DataPathCall::pass_on(const StoredRegister& stored, const std::uint8_t* bytes, std::uint32_t size) {
    const bool is_copy = size >= card::wqe_chunk;
    if (stored.arms_cq()) {
        now() += cost_of(DriverStep::barrier) + cost_of(DriverStep::doorbell);
    } else if (is_copy) {
        take_step(DriverStep::blueflame, size / card::wqe_chunk);
    } else {
        take_step(DriverStep::barrier);
        take_step(DriverStep::doorbell);
        latest_doorbell = now();
    }
    write_journal({DriverEvent::Kind::mmio_write, static_cast<std::uint16_t>(size), descriptor_, handle_,
                   stored.file_offset(), began_, now()},
                  bytes);
    if (is_copy) {
        take_step(DriverStep::flush);
    }
}

void DataPathCall::pass_on_stores(bool that_arm_cq) {
    if (const StoredRegister stored = find_stored_register(descriptor_, that_arm_cq)) {
        pass_on(stored, stored.bytes(), stored.size());
        stored.clear();
    }
}

}  // namespace hcasim::preload
