// What every output says about the run that it comes from.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "hcasim/time.h"

namespace hcasim::trace {

struct RunDescription {
    std::string hcasim_version;
    std::vector<std::string> command_line;
    int nodes = 0;
    int adapters = 1;  // in each node
    // Limits by node or QP leave out work that competed with what was recorded.
    bool partial = false;
    std::map<std::string, std::string> parameters = {};

    std::string family() const {
        const auto name = parameters.find("device.family");
        return name != parameters.end() && name->second == "mlx5" ? "mlx5" : "mlx4";
    }
    bool is_ethernet() const {
        const auto layer = parameters.find("link.layer");
        return layer != parameters.end() && layer->second == "ethernet";
    }
};

struct RunEnd {
    Time time{};
    bool complete = true;  // false if the recording broke off
};

}  // namespace hcasim::trace
