// What a link's rate and width mean, in bytes a second and in the codes of ibv_port_attr.
#pragma once

#include <cstdint>

#include "hcasim/parameters.h"

namespace hcasim::model {

struct LinkRate {
    double data_rate = 0;  // bytes a second, after line coding
    std::uint8_t speed_code = 0;
    std::uint8_t width_code = 0;
};

LinkRate link_rate(const config::LinkParameters& link);

}  // namespace hcasim::model
