// The runs of a sweep: one for each combination of its axes' values. Mistakes throw config::Error.
#pragma once

#include <string>
#include <vector>

#include "tools/common/words.h"

namespace hcasim::sweep {

struct Axis {
    std::string name;
    Words values;

    // As opposed to a placeholder in the command.
    bool is_parameter() const { return name.find('.') != std::string::npos; }
};

// NAME=VALUE,VALUE,... where a value may be a range: 1..8, 0ns..400ns+100ns, 2..4096x2.
Axis parse_axis(const std::string& text);

struct Run {
    Words values;     // one for each axis
    Words arguments;  // of hcasim, starting with the subcommand
};

// The last axis changes fastest.
std::vector<Run> expand(const std::vector<Axis>& axes, const Words& arguments);

}  // namespace hcasim::sweep
