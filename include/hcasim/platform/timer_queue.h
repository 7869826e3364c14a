// The pending timers, as a binary heap in which each knows its place.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "hcasim/time.h"

namespace hcasim::model {

// `Item` has a member `place_`, which is the queue's to keep.
template <typename Item>
class TimerQueue {
public:
    Time first_due() const {
        const Key key = is_root_vacant_ ? std::min(heap_[2].key, heap_[3].key) : heap_[root].key;
        return Time(static_cast<Time::rep>(key >> 64));
    }

    // Its place stays vacant for now: the next item to be added is likely to belong near the top.
    Item& take_first() {
        if (is_root_vacant_) {
            close_hole(root);
        }
        is_root_vacant_ = true;
        heap_[root].key = 0;
        return *heap_[root].item;
    }

    // Among items that are due together, the lowest rank comes first.
    void add(Item& item, Time due, std::uint64_t rank) {
        if (std::exchange(is_root_vacant_, false)) {
            sink(root, {key_of(due, rank), &item});
            return;
        }
        if (heap_.size() < ++size_ + 2) {
            heap_.push_back(vacant);
        }
        rise(size_, {key_of(due, rank), &item});
    }

    void bring_forward(Item& item, Time due, std::uint64_t rank) {
        rise(item.place_, {key_of(due, rank), &item});
    }

    void remove(const Item& item) { close_hole(item.place_); }

private:
    using Key = __uint128_t;
    struct Entry {
        Key key;
        Item* item;
    };

    static constexpr Key key_of(Time due, std::uint64_t rank) { return Key(due.count()) << 64 | rank; }

    static constexpr std::size_t root = 1;
    static constexpr Entry vacant{Key(never.count()) << 64, nullptr};

    void put(std::size_t place, const Entry& entry) {
        heap_[place] = entry;
        entry.item->place_ = static_cast<std::uint32_t>(place);
    }

    void rise(std::size_t hole, Entry entry) {
        for (; entry.key < heap_[hole / 2].key; hole /= 2) {
            put(hole, heap_[hole / 2]);
        }
        put(hole, entry);
    }

    void sink(std::size_t hole, Entry entry) {
        for (std::size_t child = 2 * hole; child <= size_; child = 2 * hole) {
            child += static_cast<std::size_t>(heap_[child + 1].key < heap_[child].key);
            if (entry.key < heap_[child].key) {
                break;
            }
            put(hole, heap_[child]);
            hole = child;
        }
        put(hole, entry);
    }

    void close_hole(std::size_t hole) {
        const Entry last = std::exchange(heap_[size_], vacant);
        if (hole == size_--) {
            return;
        }
        if (last.key < heap_[hole / 2].key) {
            rise(hole, last);
        } else {
            sink(hole, last);
        }
    }

    // Above the root stands an entry that nothing passes, and at least one vacant entry follows the last.
    std::vector<Entry> heap_{{0, nullptr}, vacant, vacant, vacant};
    std::size_t size_ = 0;
    bool is_root_vacant_ = false;
};

}  // namespace hcasim::model
