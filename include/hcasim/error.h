// A mistake in what the user asked for, as opposed to a fault of the simulator.
#pragma once

#include <stdexcept>

namespace hcasim::config {

class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

}  // namespace hcasim::config
