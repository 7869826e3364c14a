// Measures the time that at least one of many intervals covers, in bounded memory. They may come somewhat out
// of order.
#pragma once

#include <algorithm>
#include <map>

#include "hcasim/time.h"

namespace hcasim::trace {

class Coverage {
public:
    explicit Coverage(std::size_t remembered_intervals) : remembered_(remembered_intervals) {}

    void add(Time from, Time to) {
        from = std::max(from, forgotten_until_);
        if (from >= to) {
            return;
        }
        auto next = starts_by_end_.lower_bound(from);
        for (; next != starts_by_end_.end() && next->second <= to; next = starts_by_end_.erase(next)) {
            from = std::min(from, next->second);
            to = std::max(to, next->first);
            total_ -= next->first - next->second;
        }
        starts_by_end_.emplace_hint(next, to, from);
        total_ += to - from;
        if (starts_by_end_.size() > remembered_) {
            forgotten_until_ = starts_by_end_.begin()->first;
            starts_by_end_.erase(starts_by_end_.begin());
        }
    }

    Time total() const { return total_; }

private:
    std::size_t remembered_;
    std::map<Time, Time> starts_by_end_;  // disjoint
    Time forgotten_until_{};
    Time total_{};
};

}  // namespace hcasim::trace
