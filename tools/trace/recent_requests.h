// Remembers something about each request that was seen lately. No probe says that a request is over, so
// memory is bounded by forgetting those that have long been silent.
#pragma once

#include <cstddef>
#include <unordered_map>
#include <utility>

#include "hcasim/probe.h"

namespace hcasim::trace {

template <typename State>
class RecentRequests {
public:
    // A request is kept until at least `capacity` others have been stored after it.
    explicit RecentRequests(std::size_t capacity) : capacity_(capacity) {}

    // Valid until the next store().
    const State* find(RequestId request) const {
        for (const auto* generation : {&young_, &old_}) {
            if (const auto found = generation->find(request); found != generation->end()) {
                return &found->second;
            }
        }
        return nullptr;
    }

    void store(RequestId request, State state) {
        if (young_.size() >= capacity_) {
            std::swap(young_, old_);
            young_.clear();
        }
        young_.insert_or_assign(request, std::move(state));
    }

private:
    std::size_t capacity_;
    std::unordered_map<RequestId, State> young_;
    std::unordered_map<RequestId, State> old_;
};

}  // namespace hcasim::trace
