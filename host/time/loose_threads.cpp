#include "host/time/loose_threads.h"

#include <algorithm>

#include "host/kernel/process/journal_reader.h"

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;
using Finding = Watchdog::Finding;

// We cannot tell computing from a loop that counts as it waits. The first must not make its peers time out,
// and the second must see the world go on. So time moves as fast as the thread's own CPU time, which is no
// faster than on real machines.
constexpr Time first_allowance = 1ms;

Time allowance_of(const Thread& thread) {
    constexpr int haste_at_waiting_place = 100;
    const Time silence = std::min<std::chrono::nanoseconds>(thread.silence.length, 1h);
    if (Watchdog::is_at_waiting_place(thread)) {
        return first_allowance + silence * haste_at_waiting_place;
    }
    return first_allowance + std::max<Time>(silence - Watchdog::tolerated_silence, Time{});
}

}  // namespace

void LooseThreads::let_go(Thread& thread, Thread::State state) {
    if (thread.process.in_exec && thread.slot != nullptr && state != Thread::State::free) {
        // The new image has not greeted us, and DMA for the old one must not reach it.
        processes_.end_image(thread);
    }
    if (thread.state == Thread::State::running && thread.slot != nullptr) {
        thread.slot->loose.store(1);
        thread.clock = std::clamp(thread.slot->clock, thread.clock, never - Time{1});
        scheduler_.end_turn(thread);
        // It may have written to a descriptor in a way that we did not see.
        scheduler_.descriptors_changed();
    }
    if (std::find(threads_.begin(), threads_.end(), &thread) == threads_.end()) {
        threads_.push_back(&thread);
    }
    thread.state = state;
    scheduler_.leave_core(thread);
    read_journal(thread, scheduler_.now());
    if (thread.process.memory) {
        thread.process.memory->runs_concurrently = true;
        thread.process.memory->before_concurrent_write = [&process = thread.process] {
            for (const auto& silent : process.threads) {
                Watchdog::hold(*silent);
            }
        };
    }
}

void LooseThreads::act_on(Thread& thread, Finding finding) {
    switch (finding) {
        case Finding::dead:
            processes_.bury(thread);
            break;
        case Finding::blocked:
            let_go(thread, Thread::State::blocked);
            break;
        case Finding::debugged:
            debugged_.insert(&thread);
            free_debugger_of(thread);
            let_go(thread, Thread::State::silent);
            break;
        case Finding::silent:
            let_go(thread, Thread::State::silent);
            break;
        case Finding::interrupted:
            if (thread.state == Thread::State::running) {
                let_go(thread, Thread::State::blocked);
            }
            break;
        case Finding::request:
            break;
    }
}

// Time stands still for the thread that it has stopped, so a debugger cannot itself live on simulated time.
void LooseThreads::free_debugger_of(const Thread& thread) {
    Process* debugger = processes_.find(tracer_of(thread.process.pid));
    if (debugger == nullptr || debugger->real_clock || !debugger->block) {
        return;
    }
    debugger->real_clock = true;
    (*debugger->block)->real_clock = 1;
    for (const auto& waiting : debugger->threads) {
        if (waiting->state == Thread::State::parked) {
            waiting->reply.value = waiting->futex ? 0 : waiting->reply.value;
            scheduler_.make_ready(*waiting, scheduler_.now());
        }
    }
}

std::optional<Finding> LooseThreads::examine(Thread& thread, bool was_poked, bool must_look) {
    if (thread.has_request()) {
        return Finding::request;
    }
    if (was_poked) {
        return watchdog_.watch_briefly(thread);
    }
    if (!must_look) {
        return std::nullopt;
    }
    if (const std::optional<Finding> finding = watchdog_.look_at(thread)) {
        return finding;
    }
    // Woken in the kernel, perhaps by the last runner: nothing may overtake it.
    return thread.state == Thread::State::silent ? Finding::silent : watchdog_.watch(thread);
}

bool LooseThreads::rejoins(Thread& thread, const Thread* last_runner, bool is_time_to_look) {
    const bool neighbour_ran = last_runner != nullptr && last_runner->process.node == thread.process.node &&
                               last_runner->request.progressed != 0;
    const bool is_silent = thread.state == Thread::State::silent;
    const bool was_poked = is_silent && (std::exchange(thread.reply.changed, 0) != 0 || neighbour_ran);
    const std::optional<Finding> finding =
        examine(thread, was_poked, is_time_to_look || (!is_silent && last_runner != nullptr));
    if (finding != Finding::request) {
        if (finding) {
            act_on(thread, *finding);
        }
        return false;
    }

    const bool follows_runner = last_runner != nullptr && (neighbour_ran || !is_silent);
    const Time rejoined =
        std::max({thread.clock, scheduler_.now(), follows_runner ? last_runner->clock : Time{}});
    if (was_poked) {
        thread.process.waiting_places.insert(thread.silence.places.begin(), thread.silence.places.end());
        if (thread.process.uses_adapter && thread.process.trapping) {
            caveats_.guessed_wait(thread.process);
        }
    } else if (is_silent) {
        thread.process.uncharged += thread.process.uses_adapter ? thread.silence.length : 0ns;
        if (rejoined > thread.clock) {
            caveats_.ran_on_in_silence(thread.process, rejoined - thread.clock);
        }
    } else if (!follows_runner && rejoined > thread.clock && thread.process.uses_adapter) {
        caveats_.followed_wall_clock(thread.process);
    }
    debugged_.erase(&thread);
    thread.silence = {};
    thread.reply.changed = 1;
    thread.clock = thread.resumed_at = rejoined;
    const auto& siblings = thread.process.threads;
    thread.process.memory->runs_concurrently =
        std::any_of(siblings.begin(), siblings.end(),
                    [&](const auto& other) { return other.get() != &thread && other->is_loose(); });
    return true;
}

std::vector<Thread*> LooseThreads::gather(const Thread* last_runner) {
    const bool is_time_to_look = WallClock::now() >= next_look_;
    if (is_time_to_look) {
        next_look_ = WallClock::now() + 1ms;
    }
    std::vector<Thread*> returning;
    for (const Thread* thread : threads_) {
        Watchdog::release(*thread);
    }
    for (Thread* thread : std::vector<Thread*>(threads_)) {
        if (thread->state == Thread::State::free) {
            read_journal(*thread, scheduler_.now());
            if (thread->has_request()) {
                returning.push_back(thread);
            }
        } else if (thread->is_loose() &&
                   rejoins(*thread, thread == last_runner ? nullptr : last_runner, is_time_to_look)) {
            returning.push_back(thread);
        }
    }
    const auto has_left = [&](const Thread* thread) {
        return !thread->is_loose() ||
               std::find(returning.begin(), returning.end(), thread) != returning.end();
    };
    for (const Thread* thread : threads_) {
        if (has_left(thread)) {
            debugged_.erase(thread);
        }
    }
    threads_.erase(std::remove_if(threads_.begin(), threads_.end(), has_left), threads_.end());
    return returning;
}

bool LooseThreads::anyone_is_outside() const {
    return std::any_of(threads_.begin(), threads_.end(), [](const Thread* thread) {
        return thread->state == Thread::State::blocked || thread->state == Thread::State::free;
    });
}

Time LooseThreads::limit() const {
    Time limit = never;
    for (const Thread* thread : threads_) {
        if (thread->state == Thread::State::silent) {
            // One that a debugger has stopped was not silent by itself, and earns time only by computing.
            const Time unearned = debugged_.count(thread) != 0 ? first_allowance : Time{};
            limit = std::min(limit, thread->clock + allowance_of(*thread) - unearned);
        }
    }
    return std::max(limit, scheduler_.now());
}

}  // namespace hcasim::host
