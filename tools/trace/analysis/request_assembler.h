// Sorts probes by the send that they served. No probe says that a request is over, so memory is bounded by
// handing on those that have long been silent.
#pragma once

#include <functional>
#include <list>
#include <unordered_map>

#include "tools/trace/analysis/request.h"

namespace hcasim::trace {

class RequestAssembler {
public:
    explicit RequestAssembler(std::function<void(TracedRequest&&)> take) : take_(std::move(take)) {}

    void add(const Probe& probe);
    void hand_on_all();

private:
    struct Open {
        TracedRequest request;
        bool started = false;
    };
    using List = std::list<Open>;

    RequestId send_behind(const Probe& probe);
    List::iterator touch(RequestId send, const Probe& probe);
    void hand_on_oldest(List& list);

    std::function<void(TracedRequest&&)> take_;
    // Each with the longest silent first. A request in a send queue may be silent while any amount of work
    // passes, so it does not compete for room with those that the adapter has started.
    List queued_;
    List started_;
    std::size_t started_stays_ = 0;
    std::unordered_map<RequestId, List::iterator> open_;
    std::unordered_map<RequestId, RequestId> send_of_receive_;
};

}  // namespace hcasim::trace
