// How far a thread may run before anything could change its memory.
#pragma once

#include <vector>

#include "host/kernel/process/process.h"

namespace hcasim::host {

struct Surroundings {
    Time now{};
    Time fabric{};        // the last moment before DMA could land on the thread's node
    Time next_on_node{};  // when another thread of the node, or a timer, is due
    Time limit{};         // the end of its slice, or of what the wall clock allows
    Time lookahead{};
    Time cache_transfer{};
};

struct Horizons {
    Time calls{};
    Time blocks{};
    Time secluded{};
    Time neighbours{};  // before this, no other thread of the node is expected to run
    // The thread may run far past another, so a store between the two may be seen at the wrong time.
    bool is_coarse = false;
};

// Whether the fabric could wake one of them at any moment. The second counts only those that can reach
// `thread`.
bool has_listener(const std::vector<Thread*>& threads);
bool has_listener(const std::vector<Thread*>& neighbours, const Thread& thread);

// One node's. Threads that compute side by side take turns as often as a store could pass between them, which
// is hundreds of times slower than the computing. So after many such turns they get longer ones.
class HorizonFinder {
public:
    // `neighbours` are the threads of the node that are not dormant.
    Horizons find(const Thread& thread, const std::vector<Thread*>& neighbours, const Surroundings& around);

private:
    Time slack_for(const Thread& thread, const std::vector<Thread*>& neighbours);

    std::uint64_t crowded_turns_ = 0;
};

}  // namespace hcasim::host
