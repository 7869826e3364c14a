#include "model/sim/scheduler.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

// SystemC's library refers to this. It is weak, so that a program can have either main() or sc_main().
extern "C" __attribute__((weak)) int sc_main(int /*argc*/, char* /*argv*/[]) {
    return 1;
}

namespace hcasim::model {

Timer::Timer(Scheduler& scheduler, std::function<void()> action)
    : scheduler_(scheduler), action_(std::move(action)), rank_(scheduler.timers_made_++) {}

void Timer::fire_by(Time time) {
    time = std::max(time, scheduler_.now());
    if (time < due_) {
        scheduler_.advance(*this, time);
    }
}

void Timer::cancel() {
    if (due_ != never) {
        scheduler_.remove(*this);
    }
}

Scheduler::Scheduler(const sc_core::sc_module_name& name, Mode mode) : sc_module(name), mode_(mode) {
    if (sc_core::sc_get_time_resolution() != sc_core::sc_time(1, sc_core::SC_PS)) {
        throw std::logic_error("the model needs SystemC's default time resolution of 1 ps");
    }
    SC_METHOD(dispatch);
    sensitive << wake_;
    dont_initialize();
}

Time Scheduler::kernel_time() {
    return Time(static_cast<Time::rep>(sc_core::sc_time_stamp().value()));
}

sc_core::sc_time Scheduler::delay_until(Time time) {
    return sc_core::sc_time::from_value((time - kernel_time()).count());
}

Time Scheduler::time_after(const sc_core::sc_time& delay) {
    return kernel_time() + Time(static_cast<Time::rep>(delay.value()));
}

void Scheduler::run_until(Time limit) {
    paused_ = false;
    if (next_event() <= limit && !heap_.empty()) {
        if (sc_core::sc_get_status() == sc_core::SC_ELABORATION) {
            sc_core::sc_start(sc_core::SC_ZERO_TIME);
        }
        // The kernel catches up with the end of the previous slice while the model runs this one.
        limit_ = limit;
        wake_.notify();
        sc_core::sc_start(delay_until(now_));
        if (failure_) {
            std::rethrow_exception(std::exchange(failure_, nullptr));
        }
    }
    if (!paused_) {
        now_ = std::max(now_, limit);
    }
}

void Scheduler::dispatch() {
    if (mode_ == Mode::lockstep) {
        fire_through(kernel_time());
        if (!heap_.empty()) {
            wake_.notify(delay_until(next_event()));
        }
        return;
    }
    try {
        fire_through(limit_);
    } catch (...) {
        failure_ = std::current_exception();
    }
}

void Scheduler::fire_through(Time limit) {
    while (!paused_ && !heap_.empty() && heap_.front().due <= limit) {
        Timer& timer = *heap_.front().timer;
        now_ = timer.due_;
        remove(timer);
        timer.action_();
    }
}

void Scheduler::advance(Timer& timer, Time due) {
    if (timer.due_ == never) {
        timer.position_ = heap_.size();
        heap_.emplace_back();
    }
    timer.due_ = due;
    sift_up(timer.position_, {due, timer.rank_, &timer});
    if (mode_ == Mode::lockstep) {
        wake_.notify(delay_until(due));
    }
}

void Scheduler::remove(Timer& timer) {
    timer.due_ = never;
    const Entry last = heap_.back();
    heap_.pop_back();
    if (last.timer == &timer) {
        return;
    }
    std::size_t hole = timer.position_;
    for (std::size_t child = 2 * hole + 1; child < heap_.size(); child = 2 * hole + 1) {
        if (child + 1 < heap_.size() && heap_[child + 1].before(heap_[child])) {
            ++child;
        }
        if (!heap_[child].before(last)) {
            break;
        }
        place(hole, heap_[child]);
        hole = child;
    }
    sift_up(hole, last);
}

void Scheduler::sift_up(std::size_t position, const Entry& entry) {
    while (position > 0 && entry.before(heap_[(position - 1) / 2])) {
        place(position, heap_[(position - 1) / 2]);
        position = (position - 1) / 2;
    }
    place(position, entry);
}

void Scheduler::place(std::size_t position, const Entry& entry) {
    heap_[position] = entry;
    entry.timer->position_ = position;
}

}  // namespace hcasim::model
