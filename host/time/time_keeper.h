// The main loop. One baton passes between the model and the threads, in the order of simulated time.
#pragma once

#include <functional>

#include "host/kernel/process/services.h"
#include "host/time/loose_threads.h"

namespace hcasim::host {

// Short of `never`, beyond which no time can be told.
inline constexpr Time longest_run = std::chrono::hours(50 * 24);

class TimeKeeper {
public:
    TimeKeeper(model::Cluster& cluster, OpenBatches& batches, ThreadScheduler& scheduler,
               ProcessTable& processes, Services& services, Reception& reception, Bell& bell,
               Caveats& caveats, bool real_clock);

    // Does the next thing that is due, or waits a moment of wall time for there to be one.
    void step();

    // Has each program flush its output and exit.
    void dismiss_programs();

private:
    void keep_appointment();
    void serve(Thread& thread);
    void give_turn(Thread& thread);
    Watchdog::Finding run(Thread& thread);
    void take_request(Thread& thread);
    void gather_loose_threads();
    void look_around();

    // Both return how far simulated time may go now, after waiting in wall time if need be.
    Time pace_by_wall_clock(Time target);
    Time follow_wall_clock(Time target);
    void nap(WallTime limit);

    model::Cluster& cluster_;
    OpenBatches& batches_;
    ThreadScheduler& scheduler_;
    ProcessTable& processes_;
    Services& services_;
    Reception& reception_;
    Bell& bell_;
    Caveats& caveats_;
    Watchdog watchdog_;
    LooseThreads loose_;
    bool real_clock_;

    const Thread* last_runner_ = nullptr;
    std::uint32_t rings_heard_ = 0;
    std::uint32_t steps_ = 0;
    Time unpaced_{};  // simulated time that has passed without its share of wall time
    Time paced_until_{};
    WallClock::time_point began_ = WallClock::now();
    WallClock::time_point next_look_around_ = began_;
    int looks_put_off_ = 0;
};

}  // namespace hcasim::host
