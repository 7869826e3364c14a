// This process's membership of a run.
#pragma once

#include <string_view>

#include "host/protocol/protocol.h"

namespace hcasim::preload {

struct OwnProcess {
    protocol::ProcessBlock* block = nullptr;  // null outside a run, where the preload does nothing
    protocol::BellPage* bell = nullptr;
    bool trapping = false;  // if not, only the calls in libc_calls.cpp are seen
    bool counts = false;    // its threads run from the cache, or are on their way there
    bool opened_device = false;
    bool chooses_places = false;  // it has set an affinity or a memory policy
    std::atomic<long> sleeps{0};
};

extern OwnProcess process;

inline const protocol::Settings& settings() {
    return process.block->settings;
}

inline bool on_simulated_time() {
    return process.block != nullptr && process.block->real_clock.load(std::memory_order_relaxed) == 0;
}

// Has the run say that it was not exact.
inline void admit(protocol::Doubt doubt) {
    process.block->doubts |= 1U << static_cast<std::uint32_t>(doubt);
}

// Makes the child of a fork a process of its own.
void join_after_fork();

// Introduces a thread whose creation was not trapped.
void announce_thread(std::uint32_t slot);

// Returns the descriptor that stands in for the file that the calling thread has just opened.
long fetch_descriptor(std::uint32_t slot);

// The number after `label` in /proc/self/status, or 0.
long own_status_field(std::string_view label);

[[noreturn]] void die(std::string_view reason);

}  // namespace hcasim::preload
