// What a user may ask of an analysis.
#pragma once

#include "hcasim/probe.h"

namespace hcasim::trace {

// Which moment ends a request's latency.
enum class Until {
    delivery,    // a program can see its effect
    completion,  // the sender has its completion
};

struct Question {
    Until until = Until::delivery;
    RequestId request = RequestId::none;  // a send, or a receive that one consumed, to keep as `chosen`
    bool shows_slowest = false;           // rather than a typical one, if none is chosen
};

}  // namespace hcasim::trace
