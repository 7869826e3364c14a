// How the simulator waits in wall time: for a thread's request, or for a signal.
#pragma once

#include <array>
#include <cstdint>

#include "host/protocol/protocol.h"
#include "host/shared_memory.h"
#include "host/time/waiting_policy.h"

namespace hcasim::host {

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
    void grant(protocol::Slot& slot);
    // Likewise, and returns whether it came back with a request while we spun for a moment.
    bool lend(protocol::Slot& slot);

    // Each tells whether the thing has happened since it was last asked.
    static bool take_knock();  // a connection or a greeting has arrived
    static bool take_child_exit();

    // The signal that asked us to stop, or 0.
    static int stop_signal();

private:
    // A thread's unbroken series of turns.
    struct Innings {
        protocol::Runner runner;
        std::uint32_t turns = 0;
    };

    void wake(std::uint32_t sleeper);
    void announce(protocol::Runner runner);
    void expect_successor();
    bool spin_for(const protocol::Slot& slot) const;
    void publish_manner();

    SharedMemory<protocol::BellPage> shared_{"hcasim-bell"};
    WaitingPolicy policy_;
    std::uint32_t tickets_ = 0;
    std::uint32_t delegated_ = 0;  // the sleeper that another thread was asked to wake for this turn
    // The present one first.
    std::array<Innings, 3> innings_{};
    protocol::Runner announced_;
};

}  // namespace hcasim::host
