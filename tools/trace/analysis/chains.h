// Links requests into chains across the nodes, and keeps the round trips among them.
#pragma once

#include <optional>

#include "tools/trace/analysis/causes.h"
#include "tools/trace/analysis/coverage.h"
#include "tools/trace/analysis/reservoir.h"

namespace hcasim::trace {

class ChainFinder {
public:
    void note(const Probe& probe) { causes_.note(probe); }
    // Requests may come somewhat out of order.
    void add(const TracedRequest& request);
    // Nothing if round trips are a small part of the traffic. Call it once.
    std::optional<RoundTrips> conclude();
    // Of the threads that mostly answer WRITEs, the time in which one was waiting or being handled.
    std::unordered_map<const ProgramThread*, Time> backlogs() const;

private:
    struct Answerer {
        Time returned{};  // from its latest post
        std::int64_t posts = 0;
        std::int64_t answers_to_writes = 0;
        Coverage backlog{64};
    };

    struct MessageMix {
        std::int64_t writes = 0;
        std::int64_t others = 0;
        std::int64_t unasked = 0;
        bool writes_unasked = false;
    };

    struct TripsOfLength {
        Distribution latency;
        Coverage active{4096};
        Reservoir<RoundTrip> sample{128};
    };

    void link_earliest();
    bool is_mere_data(const TracedRequest& request);
    bool starts_afresh(const TracedRequest& request, const ChainLink& cause);
    void close(const ChainLink& last);
    void note_flight(const Flight& flight);

    Causes causes_;
    std::multimap<Time, std::shared_ptr<const TracedRequest>> unlinked_;  // by their posts
    Time linked_until_{};
    std::int64_t linked_ = 0;
    std::unordered_map<const ProgramThread*, Answerer> answerers_;
    std::map<std::pair<const ProgramThread*, int>, MessageMix> mixes_;  // by the poster and the peer
    std::deque<Flight> recent_flights_;
    std::vector<std::shared_ptr<RoundTrip>> under_way_;  // sampled, and still collecting flights
    std::map<std::size_t, TripsOfLength> trips_;
};

}  // namespace hcasim::trace
