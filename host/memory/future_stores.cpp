#include "host/memory/future_stores.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "hcasim/card/limits.h"
#include "hcasim/card/ring.h"
#include "hcasim/card/work.h"

namespace hcasim::host {

std::uint32_t PostFilter::post(Time visible_at, Time now) {
    // No driver has more posts outstanding than slots, but a program may claim anything.
    if (hidden_at(now) == slots_) {
        hidden_until_.pop_front();
    }
    hidden_until_.push_back(hidden_until_.empty() ? visible_at : std::max(visible_at, hidden_until_.back()));
    // No true post lies this far ahead, and a false one must not keep the adapter reading for ever.
    constexpr Time furthest = std::chrono::milliseconds(100);
    latest_post_ = std::max(latest_post_, std::min(visible_at, now + furthest));
    wake_watchers();
    return posted_++;
}

void PostFilter::reset() {
    posted_ = 0;
    hidden_until_.clear();
    latest_post_ = {};
    wake_watchers();
}

void PostFilter::wake_watchers() {
    for (const std::function<void()>& wake : std::exchange(watchers_, {})) {
        wake();
    }
}

std::uint32_t PostFilter::hidden_at(Time now) {
    while (!hidden_until_.empty() && hidden_until_.front() <= now) {
        hidden_until_.pop_front();
    }
    return static_cast<std::uint32_t>(hidden_until_.size());
}

void OwnerBitFilter::apply(std::uint64_t offset, std::uint8_t* bytes, std::size_t size, Time now) {
    constexpr std::uint8_t owner_in_first_byte = 0x80;
    const std::uint32_t hidden = hidden_at(now);
    const std::uint32_t first_hidden = posted() - hidden;
    for (std::uint64_t slot = (offset + stride_ - 1) / stride_; slot * stride_ < offset + size; ++slot) {
        const std::uint32_t ahead = (static_cast<std::uint32_t>(slot) - first_hidden) & (slots() - 1);
        if (ahead < hidden) {
            std::uint8_t& byte = bytes[slot * stride_ - offset];
            const bool valid_owner = card::owner_bit(first_hidden + ahead, slots());
            byte = valid_owner ? byte & ~owner_in_first_byte : byte | owner_in_first_byte;
        }
    }
}

void ReceiveRecordFilter::reset() {
    PostFilter::reset();
    last_shown_ = 0;
}

void ReceiveRecordFilter::apply(std::uint64_t offset, std::uint8_t* bytes, std::size_t size, Time now) {
    card::ReceiveRecord record{};
    if (offset != 0 || size != sizeof record) {
        return;
    }
    std::memcpy(&record, bytes, sizeof record);
    // A thread that runs beside the model can store before we hear of it. What DMA has seen stays seen.
    const std::uint32_t unseen = static_cast<std::uint16_t>(record.posted() - last_shown_);
    record = card::ReceiveRecord::of(record.posted() - std::min(hidden_at(now), unseen));
    last_shown_ = record.posted();
    std::memcpy(bytes, &record, sizeof record);
}

}  // namespace hcasim::host
