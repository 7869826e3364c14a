// The numbers of one kind of object on one adapter, such as its QPNs.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>

#include "host/kernel/refusal.h"

namespace hcasim::host {

// Numbers are given out in rotation, so a stale number or key is wrong for as long as it can be.
template <typename Owner>
class NumberPool {
public:
    // Holds a number, and leads from it to its owner.
    class Lease {
    public:
        // `things` says what has run out, if the numbers have.
        Lease(NumberPool& pool, Owner* owner, const char* things)
            : pool_(pool), number_(pool.take(owner, things)) {}
        Lease(const Lease&) = delete;
        Lease& operator=(const Lease&) = delete;
        ~Lease() {
            pool_.owners_.erase(number_);
            pool_.returned_.push_back(number_);
        }

        std::uint32_t get() const { return number_; }

    private:
        NumberPool& pool_;
        std::uint32_t number_;
    };

    // The rotation starts `skew` numbers after `first`.
    NumberPool(std::uint32_t first, std::uint32_t capacity, std::uint32_t skew = 0)
        : first_(first), capacity_(capacity), skew_(skew) {}

    Owner* find(std::uint32_t number) const {
        const auto found = owners_.find(number);
        return found == owners_.end() ? nullptr : found->second;
    }
    const std::unordered_map<std::uint32_t, Owner*>& owners() const { return owners_; }

private:
    std::uint32_t take(Owner* owner, const char* things) {
        std::uint32_t number = 0;
        if (ever_taken_ < capacity_) {
            number = first_ + (skew_ + ever_taken_++) % capacity_;
        } else {
            require(!returned_.empty(), ENOMEM, "all {} {} of the adapter are in use", capacity_, things);
            number = returned_.front();
            returned_.pop_front();
        }
        owners_.emplace(number, owner);
        return number;
    }

    std::uint32_t first_;
    std::uint32_t capacity_;
    std::uint32_t skew_;
    std::uint32_t ever_taken_ = 0;
    std::deque<std::uint32_t> returned_;
    std::unordered_map<std::uint32_t, Owner*> owners_;
};

}  // namespace hcasim::host
