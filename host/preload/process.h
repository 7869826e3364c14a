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
    bool has_signalfd = false;
    bool shares_memory = false;
    // It may notice DMA that no other node has asked for: the answer to a READ or an atomic, or an interrupt.
    bool expects_dma = false;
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

// Gives the simulator an epoll set of all that the thread waits for. Returns false if it cannot.
bool hand_over_set(std::uint32_t slot, int set);

// Returns the descriptor that stands in for the file that the calling thread has just opened.
long fetch_descriptor(std::uint32_t slot);

// The number after `label` in /proc/self/status, or 0.
long own_status_field(std::string_view label);

[[noreturn]] void die(std::string_view reason);

}  // namespace hcasim::preload
