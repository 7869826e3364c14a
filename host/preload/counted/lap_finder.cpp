#include "host/preload/counted/lap_finder.h"

#include <algorithm>

#include "host/preload/cache/vector_state.h"
#include "host/preload/x86_64/guarded.h"
#include "host/preload/x86_64/state_hash.h"

namespace hcasim::preload {
namespace {

using machine::mix;

constexpr std::uint64_t word_size = sizeof(std::uint64_t);

// A masked access may name memory that is not there.
std::uint64_t value_at(std::uint64_t address) {
    std::uint64_t value = 0;
    hcasim_guarded_load(address, word_size, &value);
    return value;
}

bool is_near_stack_pointer(std::uint64_t address) {
    constexpr std::uint64_t below = 4096;
    constexpr std::uint64_t above = 16 << 10;
    return address + below - thread_words.program_stack < below + above;
}

std::uint64_t hash_of(const WatchedWord& word) {
    return mix(mix(0, &word.address, 1), &word.value, 1);
}

std::uint64_t hash_of_vectors(const ProgramFrame& frame) {
    VectorState vectors;
    vectors.save();
    // These hold our own values by now, and which parts count as used depends on the host's scheduling.
    std::copy(frame.xmm.begin(), frame.xmm.end(), vectors.legacy._xmm);
    vectors.legacy.mxcsr = frame.mxcsr;
    vectors.parts_in_use = 0;
    return mix(0, &vectors, sizeof vectors / word_size);
}

}  // namespace

bool WatchedWord::has_changed() const {
    return value_at(address) != value;
}

void LapFinder::start(std::uint32_t most_blocks, Time now) {
    blocks_left_ = most_blocks;
    span_ = 1;
    word_count_ = 0;
    begin_lap(0, now);
}

void LapFinder::begin_lap(std::uint64_t state, Time now) {
    lap_ = {lap_.number + 1, now};
    first_state_ = state;
    first_vectors_ = 0;
}

WatchedWord* LapFinder::word_at(std::uint64_t address) {
    std::size_t entry = mix(0, &address, 1) % by_address_.size();
    for (;; entry = (entry + 1) % by_address_.size()) {
        const std::size_t index = by_address_[entry];
        if (index >= word_count_ || entry_of_word_[index] != entry) {
            break;
        }
        if (words_[index].address == address) {
            return &words_[index];
        }
    }
    if (word_count_ == most_words) {
        return nullptr;
    }
    by_address_[entry] = static_cast<std::uint16_t>(word_count_);
    entry_of_word_[word_count_] = static_cast<std::uint16_t>(entry);
    WatchedWord& word = words_[word_count_++] = {address, value_at(address), lap_.number, never};
    memory_hash_ += hash_of(word);
    lap_.has_new_words = true;
    return &word;
}

void LapFinder::note_word(std::uint64_t address, BlockAccess access, Time now) {
    WatchedWord* word = word_at(address);
    if (word == nullptr) {
        stop();
        return;
    }
    if (const std::uint64_t value = value_at(address); value != word->value) {
        memory_hash_ -= hash_of(*word);
        word->value = value;
        memory_hash_ += hash_of(*word);
        lap_.takes_lock = lap_.takes_lock || access.is_locked;
        lap_.stores_beyond_stack = lap_.stores_beyond_stack || !is_near_stack_pointer(address);
    }
    if (word->lap != lap_.number) {
        word->lap = lap_.number;
        word->first_read = never;
    }
    if (access.is_read) {
        word->first_read = std::min(word->first_read, now - lap_.began);
    }
}

void LapFinder::note_range(std::uint64_t address, std::uint64_t size, BlockAccess access, Time now) {
    for (std::uint64_t word = address & -word_size; size > 0 && word < address + size && is_following();
         word += word_size) {
        note_word(word, access, now);
    }
}

void LapFinder::note_block(const CopiedBlock& block, Time now) {
    lap_.uses_vectors = lap_.uses_vectors || block.uses_vectors;
    lap_.has_unknown_accesses = lap_.has_unknown_accesses || block.has_unknown_accesses;
    const std::uint64_t* address = thread_words.addresses.data();
    for (const BlockAccess& access : block.accesses) {
        const std::uint64_t segment = access.is_thread_local ? address_of(__builtin_thread_pointer()) : 0;
        note_range(segment + *address++, access.size, access, now);
    }
}

void LapFinder::note_look(std::uint32_t wakers, Time when) {
    lap_.wakers |= wakers;
    lap_.first_look = std::min(lap_.first_look, when - lap_.began);
}

// Brent's search for a cycle: each attempt starts where the last ended, and goes twice as far.
bool LapFinder::has_come_round(const ProgramFrame& frame, Tariff tariff, Time now, bool is_spoilt) {
    const std::uint64_t state = mix(memory_hash_ + static_cast<std::uint64_t>(tariff), frame.registers.data(),
                                    frame.registers.size());
    if (state == first_state_ && !lap_.has_unknown_accesses && now > lap_.began) {
        // These are dear to read, so that waits until all else has come round once.
        const std::uint64_t vectors = lap_.uses_vectors ? hash_of_vectors(frame) : 0;
        if (vectors == first_vectors_ && !is_spoilt) {
            return true;
        }
        begin_lap(state, now);
        first_vectors_ = vectors;
    } else if (is_lap_over()) {
        span_ *= 2;
        begin_lap(state, now);
    }
    ++lap_.blocks;
    --blocks_left_;
    return false;
}

void LapFinder::keep_words_of_lap() {
    stop();
    auto* end = std::remove_if(words_.begin(), words_.begin() + word_count_,
                               [&](const WatchedWord& word) { return word.lap != lap_.number; });
    word_count_ = end - words_.begin();
    std::sort(words_.begin(), end,
              [](const auto& left, const auto& right) { return left.address < right.address; });
}

}  // namespace hcasim::preload
