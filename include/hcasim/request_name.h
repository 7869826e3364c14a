// The one spelling of a request, in traces, explanations, diagnoses and captures.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "hcasim/probe.h"

namespace hcasim {

// By WorkQueue.
inline constexpr std::array<std::string_view, 4> queue_names = {":none:", ":sq:", ":rq:", ":srq:"};

// "LID:QUEUE:NUMBER:SEQUENCE", such as "1:sq:72:5". As a number it would not fit a JSON reader's double.
inline std::string name_of(RequestId request) {
    std::string name = std::to_string(lid_of(request));
    name += queue_names[static_cast<std::size_t>(queue_of(request))];
    name += std::to_string(queue_number_of(request));
    name += ':';
    return name += std::to_string(sequence_of(request));
}

}  // namespace hcasim
