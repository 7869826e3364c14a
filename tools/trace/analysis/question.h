// What a user may ask of an analysis.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "hcasim/probe.h"

namespace hcasim::trace {

// Which moment ends a request's latency.
enum class Until {
    delivery,    // a program can see its effect
    completion,  // the sender has its completion
};

enum class Grouping { site, thread, qp, size, opcode };
inline constexpr std::array<std::string_view, 5> grouping_names = {"site", "thread", "qp", "size", "opcode"};

constexpr std::string_view name_of(Grouping grouping) {
    return grouping_names[static_cast<std::size_t>(grouping)];
}

struct Question {
    Until until = Until::delivery;
    RequestId request = RequestId::none;  // a send, or a receive that one consumed, to keep as `chosen`
    bool shows_slowest = false;           // rather than a typical one, if none is chosen
    std::vector<Grouping> groupings{};

    bool asks_for_typical() const { return request == RequestId::none && !shows_slowest; }
};

}  // namespace hcasim::trace
