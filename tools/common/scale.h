// Where values lie along one side of a chart, from 0 to 1.
#pragma once

#include <map>
#include <utility>

#include "tools/common/words.h"

namespace hcasim {

struct Scale {
    std::map<std::string, double> places;  // of the values that it was made for
    std::vector<std::pair<double, std::string>> ticks;
};

// A tick at each value. Numbers of one unit lie in proportion, or by their logarithms if they span a wide
// range; anything else is evenly spaced.
Scale scale_of_settings(const Words& values);
// Round ticks, from zero unless the range is wide enough for logarithms. The values must be numbers.
Scale scale_of_figures(const Words& values);

}  // namespace hcasim
