// Runs the blocks' timers from one SC_METHOD. No clock ticks: a block asks for the next moment at which it
// has work. SystemC leaves the order of simultaneous processes open, so the blocks have none of their own,
// and timers that are due together fire in the order in which they were constructed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <systemc>

#include "hcasim/platform/timer_queue.h"
#include "hcasim/time.h"

namespace hcasim::model {

class Scheduler;

class Timer {
public:
    Timer(Scheduler& scheduler, std::function<void()> action);
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { cancel(); }

    // As with an sc_event, the earliest request wins. A time in the past means now.
    void fire_by(Time time);
    void cancel();

private:
    friend class Scheduler;
    friend class TimerQueue<Timer>;

    Scheduler& scheduler_;
    std::function<void()> action_;
    std::uint64_t rank_;
    Time due_ = never;
    std::uint32_t place_ = 0;
};

class Scheduler final : public sc_core::sc_module {
public:
    enum class Mode {
        // For a platform that calls sc_start() itself: the model's time is the kernel's.
        lockstep,
        // For run_until(): the model runs ahead of the kernel, as in TLM-2.0's temporal decoupling.
        decoupled,
    };

    Scheduler(const sc_core::sc_module_name& name, Mode mode);

    Time now() const { return mode_ == Mode::decoupled ? now_ : kernel_time(); }
    Time next_event() const { return pending_.first_due(); }

    // Between the model's moments and the delays that annotate TLM calls.
    static sc_core::sc_time delay_until(Time time) {
        return sc_core::sc_time::from_value((time - kernel_time()).count());
    }
    static Time time_after(const sc_core::sc_time& delay) { return kernel_time() + span_of(delay); }

    // Only in decoupled mode. What a timer's action throws, run_until() throws.
    void run_until(Time limit);
    void pause() { paused_ = true; }
    // Calls `driver` from within the model's process, where run_until() costs no start of the kernel.
    void drive(const std::function<void()>& driver);

private:
    friend class Timer;

    SC_HAS_PROCESS(Scheduler);

    static Time span_of(const sc_core::sc_time& time) { return Time(static_cast<Time::rep>(time.value())); }
    // Unlike sc_time_stamp(), this is inline.
    static Time kernel_time() { return span_of(sc_core::sc_get_curr_simcontext()->time_stamp()); }
    void dispatch();
    void fire_through(Time limit);
    void advance(Timer& timer, Time due);
    void remove(Timer& timer);

    Mode mode_;
    sc_core::sc_event wake_;
    TimerQueue<Timer> pending_;
    std::uint64_t timers_made_ = 0;
    Time now_{};
    const std::function<void()>* driver_ = nullptr;
    bool paused_ = false;
    std::exception_ptr failure_;
};

}  // namespace hcasim::model
