#include "host/time/time_keeper.h"

#include <algorithm>

#include "host/kernel/process/journal_reader.h"

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;

constexpr WallTime look_around_period = 10ms;
constexpr Time pacing_step = 2ms;

}  // namespace

TimeKeeper::TimeKeeper(model::Cluster& cluster, OpenBatches& batches, ThreadScheduler& scheduler,
                       ProcessTable& processes, Services& services, Reception& reception, Bell& bell,
                       Caveats& caveats, bool real_clock)
    : cluster_(cluster),
      batches_(batches),
      scheduler_(scheduler),
      processes_(processes),
      services_(services),
      reception_(reception),
      bell_(bell),
      caveats_(caveats),
      watchdog_(bell, reception),
      loose_(scheduler, processes, watchdog_, caveats),
      real_clock_(real_clock) {}

void TimeKeeper::step() {
    rings_heard_ = bell_.rings();
    reception_.attend();
    if (++steps_ % 64 == 0) {
        look_around();
    }
    gather_loose_threads();
    processes_.sweep();

    const Time appointment = scheduler_.agenda().first_time();
    const Time event = cluster_.next_event();
    Time target = appointment;
    if (real_clock_) {
        target = follow_wall_clock(std::min(appointment, event));
    } else if (appointment == never || !loose_.empty() || scheduler_.anyone_waits_for_outside()) {
        if (const Time next = std::min(appointment, event); next == never || next > loose_.limit()) {
            nap(loose_.limit() == never ? look_around_period : 1ms);
            return;
        }
        // The model's own events are never held back: a card does not wait for a terminal.
        const bool is_paced = scheduler_.anyone_waits_for_outside() || loose_.anyone_is_outside();
        target = event <= appointment ? event : is_paced ? pace_by_wall_clock(appointment) : appointment;
        if (scheduler_.awaits_newcomers() && event <= appointment) {
            // Except on a fabric that stays, where endless retries would race through the hours.
            target = pace_by_wall_clock(event);
        }
    }
    target = std::min(target, longest_run);
    if (target > cluster_.now() || event <= target) {
        cluster_.run_until(target);
    }
    if (!loose_.empty()) {
        batches_.settle();
    }
    if (scheduler_.agenda().first_time() <= cluster_.now() && cluster_.next_event() > cluster_.now()) {
        keep_appointment();
    }
}

void TimeKeeper::keep_appointment() {
    Appointment& appointment = scheduler_.agenda().first();
    appointment.cancel();
    switch (appointment.kind()) {
        case Appointment::Kind::alarm:
            batches_.settle();
            static_cast<Alarm&>(appointment).ring();
            break;
        case Appointment::Kind::request:
            serve(static_cast<Thread&>(appointment));
            break;
        case Appointment::Kind::overdue_turn:
        case Appointment::Kind::turn:
            give_turn(static_cast<Thread&>(appointment));
            break;
    }
}

void TimeKeeper::serve(Thread& thread) {
    const protocol::Call call = thread.request.call;
    const bool touches_no_memory = call == protocol::Call::sync || call == protocol::Call::wait;
    if (!touches_no_memory) {
        batches_.settle();
    }
    services_.serve(thread);
}

void TimeKeeper::give_turn(Thread& thread) {
    batches_.settle(thread.process.node);
    const bool waited_for_outside = (thread.wakers & protocol::wake_on_outside) != 0;
    const bool was_paced = paced_until_ > thread.clock && thread.request.until > cluster_.now();
    const bool is_paced = scheduler_.anyone_waits_for_outside() || loose_.anyone_is_outside();
    if (!scheduler_.begin_turn(
            thread, is_paced ? std::min(loose_.limit(), cluster_.now() + pacing_step) : loose_.limit())) {
        return;
    }
    if (thread.process.real_clock) {
        if (thread.slot != nullptr) {
            bell_.grant(*thread.slot);
        }
        thread.state = Thread::State::free;
        loose_.let_go(thread, Thread::State::free);
        return;
    }
    Watchdog::Finding finding = run(thread);
    while (finding == Watchdog::Finding::request &&
           thread.slot->request.call == protocol::Call::flush_journal && Bell::stop_signal() == 0) {
        read_journal(thread, cluster_.now());
        // Reading it may have copied memory that the thread is about to change.
        batches_.settle(thread.process.node);
        thread.slot->reply = {};
        finding = run(thread);
    }
    if (finding != Watchdog::Finding::request) {
        loose_.act_on(thread, finding);
        return;
    }
    take_request(thread);
    last_runner_ = &thread;
    if (waited_for_outside && was_paced && thread.request.progressed != 0 && thread.process.uses_adapter) {
        caveats_.followed_wall_clock(thread.process);
    }
}

Watchdog::Finding TimeKeeper::run(Thread& thread) {
    if (thread.slot != nullptr && bell_.lend(*thread.slot)) {
        thread.slot->prefetch(thread.journal_read);
    }
    return watchdog_.watch(thread);
}

void TimeKeeper::take_request(Thread& thread) {
    protocol::Slot& slot = *thread.slot;
    read_journal(thread, cluster_.now());
    thread.request = slot.request;
    thread.request.until = std::clamp(thread.request.until, Time{}, never);
    if (thread.process.real_clock) {
        thread.clock = cluster_.now();
    } else {
        thread.clock = std::clamp(slot.clock, thread.clock, never - Time{1});
        scheduler_.end_turn(thread);
    }
    if (slot.computing_ns.load(std::memory_order_relaxed) != 0) {
        const std::chrono::nanoseconds computing(slot.computing_ns.exchange(0));
        thread.process.uncharged +=
            thread.process.uses_adapter ? std::clamp<std::chrono::nanoseconds>(computing, 0ns, 1h) : 0ns;
    }
    if (thread.request.is_counted != 0) {
        thread.process.uncharged = {};
    }
    scheduler_.queue_request(thread);
}

void TimeKeeper::gather_loose_threads() {
    const Thread* last_runner = std::exchange(last_runner_, nullptr);
    if (loose_.empty()) {
        return;
    }
    for (Thread* thread : loose_.gather(last_runner)) {
        if (thread->is_loose() && thread->has_request()) {
            take_request(*thread);
        }
    }
}

// Looks for what the outside does without telling us: kills, signals, and input.
void TimeKeeper::look_around() {
    const auto now = WallClock::now();
    if (!Bell::take_child_exit() && now < next_look_around_) {
        return;
    }
    next_look_around_ = now + look_around_period * (1 + scheduler_.nodes() / 8);
    processes_.bury_the_dead();
    const bool is_idle = std::min(scheduler_.agenda().first_time(), cluster_.next_event()) == never;
    // With nothing else to do, any wait may be one for the outside that we took for one within.
    // Outside a lull, a look at a moment that the wall clock chose could find something from within too soon.
    constexpr int most_looks_put_off = 50;
    looks_put_off_ = scheduler_.is_in_lull() ? 0 : std::min(looks_put_off_ + 1, most_looks_put_off);
    // Threads that compute leave no lull. Then it is enough that none has a write to announce.
    if (looks_put_off_ == most_looks_put_off && !scheduler_.has_call_to_serve()) {
        looks_put_off_ = 0;
    }
    const std::uint32_t doubtful =
        (looks_put_off_ == 0 || !loose_.empty() ? protocol::wake_on_outside : 0U) |
        (is_idle || !loose_.empty() ? protocol::wake_on_io | protocol::wake_on_child : 0U);
    for (Process* process : processes_.all()) {
        for (const auto& thread : process->threads) {
            if (thread->state != Thread::State::parked || thread->slot == nullptr) {
                continue;
            }
            if (thread->slot->signal_arrived != 0) {
                scheduler_.signal_sent(*process);
            } else if ((thread->wakers & doubtful) != 0 &&
                       thread->due() > cluster_.now() + scheduler_.costs().wakeup() &&
                       (thread->wakers & protocol::wake_on_completion) == 0) {
                scheduler_.wake(*thread, cluster_.now());
            }
        }
    }
}

void TimeKeeper::nap(WallTime limit) {
    bell_.await(rings_heard_, limit);
    steps_ = 63;
}

Time TimeKeeper::pace_by_wall_clock(Time target) {
    const Time now = cluster_.now();
    if (unpaced_ + (target - now) <= pacing_step) {
        unpaced_ += target - now;
        return target;
    }
    const auto began = WallClock::now();
    nap(std::chrono::duration_cast<WallTime>(pacing_step));
    const Time credit = std::min<Time>(WallClock::now() - began, 2 * pacing_step) - unpaced_;
    unpaced_ = std::max(-credit, Time{});
    paced_until_ = std::min(target, now + std::max(credit, Time{}));
    return paced_until_;
}

// On the real clock the model runs as fast as it can, but does not skip a pause that programs would live
// through.
Time TimeKeeper::follow_wall_clock(Time target) {
    constexpr Time longest_skip = 50us;
    const auto elapsed = [&] { return std::max<Time>(WallClock::now() - began_, cluster_.now()); };
    if (target > elapsed() + longest_skip) {
        const Time pause = std::min(target - elapsed(), pacing_step);
        bell_.await_closely(rings_heard_, std::chrono::duration_cast<WallTime>(pause));
        steps_ |= 63;
        return std::min(target, elapsed());
    }
    return target;
}

void TimeKeeper::dismiss_programs() {
    batches_.settle();
    std::vector<Process*> left = processes_.all();
    for (Process* process : left) {
        // A thread on the real clock then asks for the baton at its next call.
        if (process->block) {
            (*process->block)->real_clock = 0;
        }
        for (const auto& thread : process->threads) {
            if (thread->slot != nullptr) {
                thread->slot->loose = 1;
            }
        }
    }
    const auto dismiss = [&](Process* process) {
        const auto& threads = process->threads;
        const auto waiting = std::find_if(threads.begin(), threads.end(),
                                          [](const auto& thread) { return thread->has_request(); });
        if (waiting != threads.end()) {
            (*waiting)->slot->reply = {};
            (*waiting)->slot->reply.finish = 1;
            (*waiting)->slot->reply.value = process->is_newcomer ? -ENETDOWN : 0;
            bell_.grant(*(*waiting)->slot);
            processes_.end_process(*process);
        }
        return process->gone;
    };
    for (const auto deadline = WallClock::now() + 100ms; WallClock::now() < deadline;) {
        rings_heard_ = bell_.rings();
        reception_.attend();
        left.erase(std::remove_if(left.begin(), left.end(), dismiss), left.end());
        if (left.empty()) {
            break;
        }
        nap(5ms);
    }
}

}  // namespace hcasim::host
