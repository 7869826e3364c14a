// The simulator's view of the memory that it shares with one process. Most processes have few threads, and a
// run may have hundreds of processes, so slots are mapped only as they come into use.
#pragma once

#include <array>
#include <utility>

#include "host/protocol/protocol.h"
#include "host/unique_fd.h"

namespace hcasim::host {

class SharedBlock {
public:
    explicit SharedBlock(const protocol::Settings& settings);
    ~SharedBlock();
    SharedBlock(const SharedBlock&) = delete;
    SharedBlock& operator=(const SharedBlock&) = delete;

    // Its slots must be reached by slot().
    protocol::ProcessBlock* operator->() const { return windows_.front(); }
    // Null if there is no such slot.
    protocol::Slot* slot(std::int64_t index);
    // To be sent to the process.
    UniqueFd take_file() { return std::move(file_); }

private:
    // Each window shows the block from its start, up to so many slots.
    static constexpr std::array<std::uint32_t, 4> window_slots = {4, 32, 256, protocol::max_threads};

    std::uint32_t slot_count_;
    UniqueFd file_;
    std::array<protocol::ProcessBlock*, window_slots.size()> windows_{};
};

}  // namespace hcasim::host
