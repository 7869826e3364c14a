// A chain of requests, each posted in answer to the one before, that comes back to where it began.
#pragma once

#include <memory>
#include <vector>

#include "tools/trace/analysis/distribution.h"
#include "tools/trace/analysis/request.h"

namespace hcasim::trace {

struct ChainHop {
    std::shared_ptr<const TracedRequest> request;  // without its stays
    // These two lie between the end of the hop before, and this one's post.
    Time await_thread{};
    Time handle{};

    // The part of the request's latency for which the thread that takes it is late.
    Time await_receiver() const;
};

// A request, as far as a picture of many needs it.
struct Flight {
    int from = 0;
    int to = 0;
    Time posted{};
    Time ended{};
};

struct RoundTrip {
    std::vector<ChainHop> hops;
    Time posted{};
    Time latency{};
    std::vector<Flight> meanwhile{};  // the requests that were posted during it, its own too

    bool is_cold() const;
    // The hops' steps, and those of the threads between them. They add up to the latency.
    std::vector<Step> steps() const;
    // From each arrival until the next post, and what a completion lay waiting for its poll.
    Time in_threads() const;
};

// Those of the commonest number of hops.
struct RoundTrips {
    Distribution latency;
    Time active{};  // with at least one under way
    std::shared_ptr<const RoundTrip> typical;

    double per_second() const { return static_cast<double>(latency.count()) * 1e9 / to_ns(active); }
    double in_flight() const { return to_ns(latency.total()) / to_ns(active); }
};

// Whether it is the receiving thread that keeps the request waiting.
inline bool awaits_receiver(const Step& step) {
    return step.stage == stage::await_poll || step.stage == stage::wake_up;
}

}  // namespace hcasim::trace
