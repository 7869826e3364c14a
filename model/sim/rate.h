// A speed in bytes a second, held so that the time for a transfer is one multiplication.
#pragma once

#include <cstdint>

#include "hcasim/time.h"

namespace hcasim::model {

class Rate {
public:
    explicit Rate(double bytes_per_second) : picoseconds_per_byte_(1e12 / bytes_per_second) {}

    Time time_for(std::uint32_t bytes) const {
        return Time(static_cast<Time::rep>(picoseconds_per_byte_ * bytes));
    }

private:
    double picoseconds_per_byte_;
};

}  // namespace hcasim::model
