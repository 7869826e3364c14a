#include "host/time/waiting_policy.h"

#include <algorithm>

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;

constexpr WallTime slow_yield = 1ms;
constexpr WallTime shortest_abstention = 5ms;
constexpr WallTime longest_abstention = 500ms;

constexpr int turns_in_trial = 256;
constexpr int most_slow_turns = turns_in_trial / 4;
constexpr int shortest_rest = 64;
constexpr int longest_rest = 4096;

}  // namespace

protocol::Waiting WaitingPolicy::manner() const {
    if (is_loaded_) {
        return protocol::Waiting::sleep;
    }
    return turns_until_trial_ > 0 ? protocol::Waiting::yield : protocol::Waiting::spin;
}

void WaitingPolicy::note_turn(bool was_quick) {
    if (manner() != protocol::Waiting::spin) {
        turns_until_trial_ = std::max(turns_until_trial_ - 1, 0);
        return;
    }
    slow_turns_ += was_quick ? 0 : 1;
    const bool has_failed = slow_turns_ > most_slow_turns;
    if (has_failed || ++turns_on_trial_ == turns_in_trial) {
        rest_ = has_failed ? std::clamp(2 * rest_, shortest_rest, longest_rest) : rest_ / 2;
        turns_until_trial_ = has_failed ? rest_ : 0;
        turns_on_trial_ = slow_turns_ = 0;
    }
}

void WaitingPolicy::note_yield(WallClock::time_point began, WallClock::time_point ended) {
    if (ended - began > slow_yield) {
        const bool is_relapse = ended - yield_again_at_ < 2 * abstention_ + 10 * slow_yield;
        abstention_ = is_relapse ? std::min(4 * abstention_, longest_abstention) : shortest_abstention;
        yield_again_at_ = ended + abstention_;
        is_loaded_ = true;
    }
}

}  // namespace hcasim::host
