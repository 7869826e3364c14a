#include "tools/trace/analysis/distribution.h"

#include <algorithm>
#include <cmath>

namespace hcasim::trace {

void Distribution::add(Time span) {
    constexpr int kept_bits = 11;
    int dropped_bits = 0;
    while (span.count() >> dropped_bits >= 1 << kept_bits) {
        ++dropped_bits;
    }
    const Time floor{span.count() >> dropped_bits << dropped_bits};
    Bucket& bucket = buckets_.try_emplace(floor, Bucket{span, 0}).first->second;
    bucket = {std::min(bucket.least, span), bucket.count + 1};
    ++count_;
    total_ns_ += to_ns(span);
    most_ = std::max(most_, span);
}

void Distribution::add(const Distribution& other) {
    for (const auto& [floor, more] : other.buckets_) {
        Bucket& bucket = buckets_.try_emplace(floor, Bucket{more.least, 0}).first->second;
        bucket = {std::min(bucket.least, more.least), bucket.count + more.count};
    }
    count_ += other.count_;
    total_ns_ += other.total_ns_;
    most_ = std::max(most_, other.most_);
}

Time Distribution::mean() const {
    return count_ > 0 ? from_ns(total_ns_ / static_cast<double>(count_)) : Time{};
}

Time Distribution::quantile(double share) const {
    std::int64_t left = std::llround(std::ceil(share * static_cast<double>(count_)));
    for (const auto& [floor, bucket] : buckets_) {
        left -= bucket.count;
        if (left <= 0) {
            return bucket.least;
        }
    }
    return most_;
}

}  // namespace hcasim::trace
