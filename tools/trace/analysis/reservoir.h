// A fair sample of any number of things, in bounded memory. The same things give the same sample.
#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <random>
#include <tuple>
#include <vector>

#include "hcasim/time.h"

namespace hcasim::trace {

template <typename Thing>
class Reservoir {
public:
    using Kept = std::shared_ptr<const Thing>;

    explicit Reservoir(std::size_t size) : size_(size) {}

    // Where to keep the next thing, or null if it is passed over.
    Kept* next_place() {
        if (++seen_ <= size_) {
            return &kept_.emplace_back();
        }
        const std::size_t slot = random_() % seen_;
        return slot < size_ ? &kept_[slot] : nullptr;
    }

    const std::vector<Kept>& kept() const { return kept_; }

private:
    std::size_t size_;
    std::uint64_t seen_ = 0;
    std::vector<Kept> kept_;
    std::mt19937_64 random_;
};

// The one whose latency is nearest to `median`, of those after the warm-up if there are any. That is the
// first tenth of them, and each one that is the first of a QP.
template <typename Thing>
std::shared_ptr<const Thing> typical_of(std::vector<std::shared_ptr<const Thing>> things, Time median) {
    std::stable_sort(things.begin(), things.end(),
                     [](const auto& one, const auto& other) { return one->posted < other->posted; });
    const auto distance = [&](const auto& thing) {
        return std::tuple{thing->is_cold(), std::chrono::abs(thing->latency - median)};
    };
    const auto typical =
        std::min_element(things.begin() + things.size() / 10, things.end(),
                         [&](const auto& one, const auto& other) { return distance(one) < distance(other); });
    return typical != things.end() ? *typical : nullptr;
}

}  // namespace hcasim::trace
