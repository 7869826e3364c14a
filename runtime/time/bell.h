// How the simulator waits in wall time: for a thread's request, or for a signal.
#pragma once

#include <chrono>
#include <cstdint>

#include "hcasim/protocol.h"
#include "runtime/shared_memory.h"

namespace hcasim::runtime {

using WallClock = std::chrono::steady_clock;
using WallTime = WallClock::duration;

// It takes over the process's signal handlers, so there can be only one.
class Bell {
public:
    Bell();
    ~Bell();

    int descriptor() const { return shared_.descriptor(); }

    // Take it before looking for work, and then pass it to one of the waits.
    std::uint32_t rings() const { return shared_->rings.load(); }
    // Both return once the bell has rung since `heard`, or after `limit`. The first expects that to be soon.
    void await_closely(std::uint32_t heard, WallTime limit);
    void await(std::uint32_t heard, WallTime limit);

    // Gives the baton to the thread in `slot`.
    static void grant(protocol::Slot& slot);

    // Each tells whether the thing has happened since it was last asked.
    static bool take_knock();  // a connection or a greeting has arrived
    static bool take_child_exit();

    // The signal that asked us to stop, or 0.
    static int stop_signal();

private:
    SharedMemory<protocol::Bell> shared_{"hcasim-bell"};
    WallClock::time_point yield_again_at_{};
    WallTime abstention_{};
};

}  // namespace hcasim::runtime
