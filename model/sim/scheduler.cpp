#include "hcasim/platform/scheduler.h"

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

void Scheduler::run_until(Time limit) {
    paused_ = false;
    if (driver_ != nullptr) {
        fire_through(limit);
    } else if (next_event() <= limit && next_event() != never) {
        drive([&] { fire_through(limit); });
    }
    if (!paused_) {
        now_ = std::max(now_, limit);
    }
}

void Scheduler::drive(const std::function<void()>& driver) {
    if (sc_core::sc_get_status() == sc_core::SC_ELABORATION) {
        sc_core::sc_start(sc_core::SC_ZERO_TIME);
    }
    // The kernel catches up with the end of the previous slice while the model runs this one.
    driver_ = &driver;
    wake_.notify();
    sc_core::sc_start(delay_until(now_));
    driver_ = nullptr;
    if (failure_) {
        std::rethrow_exception(std::exchange(failure_, nullptr));
    }
}

void Scheduler::dispatch() {
    if (mode_ == Mode::lockstep) {
        fire_through(kernel_time());
        if (next_event() != never) {
            wake_.notify(delay_until(next_event()));
        }
        return;
    }
    try {
        (*driver_)();
    } catch (...) {
        failure_ = std::current_exception();
    }
}

void Scheduler::fire_through(Time limit) {
    limit = std::min(limit, never - Time{1});
    while (!paused_ && next_event() <= limit) {
        Timer& timer = pending_.take_first();
        now_ = std::exchange(timer.due_, never);
        timer.action_();
    }
}

void Scheduler::advance(Timer& timer, Time due) {
    if (std::exchange(timer.due_, due) == never) {
        pending_.add(timer, due, timer.rank_);
    } else {
        pending_.bring_forward(timer, due, timer.rank_);
    }
    if (mode_ == Mode::lockstep) {
        wake_.notify(delay_until(due));
    }
}

void Scheduler::remove(Timer& timer) {
    timer.due_ = never;
    pending_.remove(timer);
}

}  // namespace hcasim::model
