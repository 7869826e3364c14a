#include "host/time/horizons.h"

#include <algorithm>

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;

// That is some seconds of wall time. Among more than two threads the baton passes by sleeping, which is
// dearer.
constexpr std::uint64_t most_crowded_turns = 1'000'000;
constexpr std::uint64_t weight_of_turn_among_many = 10;
// A thread that calls more often than this is communicating, and its turns stay short.
constexpr Time least_long_computation = 100us;
constexpr Time longest_free_run = 1ms;
constexpr Time longest_seclusion = 20ms;

bool is_out_of_reach(const Thread& other, const Thread& thread) {
    return thread.keeps_to_itself() && &other.process != &thread.process && other.core != thread.core &&
           other.watches();
}

// Its stores are seen only at a hand-off, and a parked neighbour may be waiting for one.
Time horizon_among_spinners(const Thread& thread, const std::vector<Thread*>& neighbours,
                            const Surroundings& around) {
    Time horizon = never;
    for (const Thread* other : neighbours) {
        if (is_out_of_reach(*other, thread)) {
            continue;
        }
        if (other->minds_any_store() || other->state == Thread::State::silent) {
            return around.now - Time{1};
        }
        if (other->spins() && !other->watches() && &other->process == &thread.process) {
            horizon = around.now + around.lookahead;
        }
    }
    return horizon;
}

bool listens(const Thread* thread) {
    return thread->spins() || thread->awaited_file != nullptr || thread->is_loose();
}

}  // namespace

bool has_listener(const std::vector<Thread*>& threads) {
    return std::any_of(threads.begin(), threads.end(), listens);
}

bool has_listener(const std::vector<Thread*>& neighbours, const Thread& thread) {
    return std::any_of(neighbours.begin(), neighbours.end(), [&](const Thread* other) {
        return listens(other) && !is_out_of_reach(*other, thread);
    });
}

Time HorizonFinder::slack_for(const Thread& thread, const std::vector<Thread*>& neighbours) {
    if (thread.request.call == protocol::Call::wait || thread.request.stretch < least_long_computation) {
        return {};
    }
    const auto is_busy = [](const Thread* other) { return other->state == Thread::State::requesting; };
    crowded_turns_ +=
        std::count_if(neighbours.begin(), neighbours.end(), is_busy) > 1 ? weight_of_turn_among_many : 1;
    return crowded_turns_ < most_crowded_turns ? Time{}
                                               : std::min(thread.request.stretch / 16, longest_free_run);
}

Horizons HorizonFinder::find(const Thread& thread, const std::vector<Thread*>& neighbours,
                             const Surroundings& around) {
    Horizons horizons;
    horizons.neighbours = std::min(around.next_on_node, horizon_among_spinners(thread, neighbours, around));
    const bool is_crowded = horizons.neighbours < around.now + least_long_computation / 32;
    const Time slack = thread.request.is_counted != 0 && is_crowded ? slack_for(thread, neighbours) : Time{};
    horizons.is_coarse = slack > Time{};

    const Time stores = std::min(horizons.neighbours + std::max(slack, around.cache_transfer), around.limit);
    horizons.calls = std::min({around.fabric, horizons.neighbours + slack, around.limit});
    horizons.blocks = std::min(around.fabric, stores);
    // Locking much memory is dear, so a thread that has kept to itself for long gets longer.
    const Time seclusion = std::clamp(thread.request.stretch / 4, longest_free_run, longest_seclusion);
    horizons.secluded = has_listener(neighbours) ? horizons.blocks : std::min(stores, around.now + seclusion);
    return horizons;
}

}  // namespace hcasim::host
