// A thread runs ahead of the model, so its rings already hold posts that lie in the model's future. An mlx4
// doorbell carries no index, and a receive rings none, so a DMA read would find them. These filters undo
// such stores in the bytes that DMA reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

#include "hcasim/time.h"

namespace hcasim::host {

// The posts to one queue, and when each becomes visible.
class PostFilter {
public:
    explicit PostFilter(std::uint32_t slots) : slots_(slots) {}
    virtual ~PostFilter() { wake_watchers(); }

    // Counts one post, and returns its sequence number.
    std::uint32_t post(Time visible_at, Time now);
    std::uint32_t posted() const { return posted_; }
    // The queue starts again from WQE 0.
    virtual void reset();

    bool has_posts_after(Time now) const { return latest_post_ > now; }
    // Calls `wake` once: at the next post, or when the queue is reset or goes.
    void watch(std::function<void()> wake) { watchers_.push_back(std::move(wake)); }

    // `bytes` were read at `now`, from `offset` in the pinned range.
    virtual void apply(std::uint64_t offset, std::uint8_t* bytes, std::size_t size, Time now) = 0;

protected:
    // How many of the latest posts still lie ahead.
    std::uint32_t hidden_at(Time now);
    std::uint32_t slots() const { return slots_; }

private:
    void wake_watchers();

    std::uint32_t slots_;
    std::uint32_t posted_ = 0;
    std::deque<Time> hidden_until_;
    Time latest_post_{};
    std::vector<std::function<void()>> watchers_;
};

// For the pin of a send ring: a future WQE keeps its old owner bit.
class OwnerBitFilter final : public PostFilter {
public:
    OwnerBitFilter(std::uint32_t slots, std::uint32_t stride) : PostFilter(slots), stride_(stride) {}

    void apply(std::uint64_t offset, std::uint8_t* bytes, std::size_t size, Time now) override;

private:
    std::uint32_t stride_;
};

// For the pin of an RQ's or SRQ's doorbell record: it does not count future WQEs.
class ReceiveRecordFilter final : public PostFilter {
public:
    using PostFilter::PostFilter;

    void reset() override;
    void apply(std::uint64_t offset, std::uint8_t* bytes, std::size_t size, Time now) override;

private:
    std::uint16_t last_shown_ = 0;
};

}  // namespace hcasim::host
