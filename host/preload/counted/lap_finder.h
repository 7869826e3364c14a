// Follows a thread block by block, to prove that it only waits: its registers, and all the memory that it
// touches, come round to the same values. Then nothing but a store from elsewhere can end the loop.
#pragma once

#include <array>
#include <cstdint>

#include "hcasim/time.h"
#include "host/preload/cache/block.h"
#include "host/preload/counted/frame.h"

namespace hcasim::preload {

struct WatchedWord {
    std::uint64_t address;
    std::uint64_t value;  // as the thread last saw it
    std::uint32_t lap;    // the latest in which it was used
    Time first_read;      // in that lap, or never

    bool has_changed() const;
};

// All that happened since the state that the finder compares with.
struct LoopLap {
    std::uint32_t number = 0;
    Time began{};
    std::uint32_t blocks = 0;
    std::uint32_t wakers = 0;  // of the looks that found nothing
    Time first_look = never;
    bool reads_clock = false;
    bool uses_vectors = false;
    // By these two, others could tell where in the lap it stands.
    bool takes_lock = false;
    bool stores_beyond_stack = false;
    bool has_unknown_accesses = false;
    bool has_new_words = false;

    bool is_visible() const { return takes_lock || stores_beyond_stack; }
};

// Zeroed memory is a finder that is not following.
class LapFinder {
public:
    static constexpr std::size_t most_words = 8192;

    bool is_following() const { return blocks_left_ > 0; }
    void start(std::uint32_t most_blocks, Time now);
    void stop() { blocks_left_ = 0; }

    // What the thread has just done.
    void note_block(const CopiedBlock& block, Time now);
    void note_range(std::uint64_t address, std::uint64_t size, BlockAccess access, Time now);
    void note_look(std::uint32_t wakers, Time when);
    void note_clock_read() { lap_.reads_clock = true; }

    // Called between blocks. Returns true when lap() has come round. One that `is_spoilt` must do so again.
    bool has_come_round(const ProgramFrame& frame, Tariff tariff, Time now, bool is_spoilt);
    // Whether has_come_round() is about to give this lap up for a longer one.
    bool is_lap_over() const { return lap_.blocks >= span_; }

    const LoopLap& lap() const { return lap_; }
    // Leaves those of the latest lap, in order of address. The finder stops.
    void keep_words_of_lap();
    ArrayView<const WatchedWord> words() const { return {words_.data(), word_count_}; }

private:
    void note_word(std::uint64_t address, BlockAccess access, Time now);
    WatchedWord* word_at(std::uint64_t address);
    void begin_lap(std::uint64_t state, Time now);

    std::uint32_t blocks_left_;
    std::uint32_t span_;
    LoopLap lap_;
    std::uint64_t first_state_;
    std::uint64_t first_vectors_;
    std::uint64_t memory_hash_;

    std::size_t word_count_;
    std::array<WatchedWord, most_words> words_;
    // Open addressing. An entry is stale unless its word names it back, so the table is never cleared.
    std::array<std::uint16_t, 4 * most_words> by_address_;
    std::array<std::uint16_t, most_words> entry_of_word_;
};

}  // namespace hcasim::preload
