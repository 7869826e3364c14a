// The distribution of any number of spans, in bounded memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

#include "hcasim/time.h"

namespace hcasim::trace {

class Distribution {
public:
    void add(Time span);
    void add(const Distribution& other);

    std::int64_t count() const { return count_; }
    Time mean() const;
    Time total() const { return from_ns(std::min(total_ns_, to_ns(never))); }
    Time most() const { return most_; }
    // A span that did occur, at most 0.1% below the true quantile. Zero if there are none.
    Time quantile(double share) const;

    struct Bucket {
        Time least;
        std::int64_t count;
    };
    // In rising order.
    const std::map<Time, Bucket>& buckets() const { return buckets_; }

private:
    std::map<Time, Bucket> buckets_;
    std::int64_t count_ = 0;
    double total_ns_ = 0;
    Time most_{};
};

}  // namespace hcasim::trace
