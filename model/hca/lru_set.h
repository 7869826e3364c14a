// Which keys a set-associative cache holds. A key's hash chooses its set, and a full set evicts the key that
// was used longest ago. Some sets fill before others, so misses set in gradually as the keys grow in number.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "hcasim/dice.h"

namespace hcasim::model {

class LruSet {
public:
    explicit LruSet(std::size_t capacity) : LruSet(capacity, capacity) {}
    LruSet(std::size_t capacity, std::size_t ways)
        : sets_((capacity + ways - 1) / ways), keys_(capacity, vacant) {}

    // Makes `key` the most recent of its set, and returns whether it was there.
    bool touch(std::uint64_t key) {
        const std::size_t set = Dice(key).below(sets_);
        std::uint64_t* const first = keys_.data() + set * keys_.size() / sets_;
        std::uint64_t* const last = keys_.data() + (set + 1) * keys_.size() / sets_ - 1;
        std::uint64_t* const place = std::find(first, last, key);
        const bool was_there = *place == key;
        std::copy_backward(first, place, place + 1);
        *first = key;
        return was_there;
    }

private:
    static constexpr std::uint64_t vacant = UINT64_MAX;

    std::size_t sets_;
    std::vector<std::uint64_t> keys_;
};

}  // namespace hcasim::model
