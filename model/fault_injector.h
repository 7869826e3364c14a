// Carries out a FaultPlan. It sits in the cables only if the plan needs it, so other runs pay nothing.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "hcasim/adapter.h"
#include "hcasim/dice.h"
#include "hcasim/fault_plan.h"
#include "model/sim/fifo.h"

namespace hcasim::model {

class FaultInjector {
public:
    // `site` tells of the whole fabric, and no node's.
    FaultInjector(const Site& site, FaultPlan plan);

    // Each returns what to connect in the place of `sink`.
    PacketSink& leaving(int node, Adapter& adapter, PacketSink& sink);
    PacketSink& arriving(int node, Adapter& adapter, PacketSink& sink);
    // Lets outages strike the adapter, and packet faults its loopback.
    void watch(int node, Adapter& adapter);

    const FaultTally& tally() const { return tally_; }
    bool has_timed_work() const;

private:
    class Tap final : public PacketSink {
    public:
        Tap(FaultInjector& owner, int node, Adapter& adapter, PacketSink& next, bool is_leaving);
        void accept(PacketPtr packet) override;

    private:
        struct Held {
            Time until{};
            Time since{};
            PacketPtr packet;
        };

        void lose(const Packet& packet, incident::PacketLost::Reason reason);
        void pass_on_held();

        FaultInjector& owner_;
        int node_;
        Adapter& adapter_;
        PacketSink& next_;
        bool is_leaving_;
        Fifo<Held> held_;  // a cable keeps order, so a late packet holds up the rest
        Time free_{};
        Timer timer_;
    };

    struct PendingOutage {
        PendingOutage(FaultInjector& owner, const Outage& planned);

        Outage outage;
        bool has_begun = false;
        bool has_ended = false;
        Time due = never;
        Timer timer;
    };

    // How long to hold the next packet of `node`, or never if it is lost.
    Time fate_of_packet(int node);
    void begin_or_end(PendingOutage& pending);

    Site site_;
    FaultPlan plan_;
    Dice dice_;
    FaultTally tally_;
    std::vector<std::uint64_t> packets_seen_;  // by each packet fault
    std::vector<std::pair<int, Adapter*>> adapters_;
    std::deque<Tap> taps_;
    std::deque<PendingOutage> outages_;
};

}  // namespace hcasim::model
