// Which keys a fully associative cache holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <unordered_map>
#include <utility>

namespace hcasim::model {

class LruSet {
public:
    explicit LruSet(std::size_t capacity) : capacity_(capacity) {}

    // Makes `key` the most recent, and returns whether it was there. A full set does not allocate.
    bool touch(std::uint64_t key) {
        if (!order_.empty() && order_.front() == key) {
            return true;
        }
        if (const auto place = places_.find(key); place != places_.end()) {
            order_.splice(order_.begin(), order_, place->second);
            return true;
        }
        if (order_.size() < capacity_) {
            order_.push_front(key);
            places_.emplace(key, order_.begin());
            return false;
        }
        auto evicted = places_.extract(order_.back());
        order_.splice(order_.begin(), order_, evicted.mapped());
        order_.front() = evicted.key() = key;
        places_.insert(std::move(evicted));
        return false;
    }

private:
    std::size_t capacity_;
    std::list<std::uint64_t> order_;
    std::unordered_map<std::uint64_t, std::list<std::uint64_t>::iterator> places_;
};

}  // namespace hcasim::model
