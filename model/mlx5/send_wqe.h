// Parses an mlx5 send WQE. The bytes come from a program's memory, so nothing about them is taken on trust.
#pragma once

#include <cstdint>

#include "model/transport/send_request.h"

namespace hcasim::model {

// `size` bytes of the WQE are at hand, and at least its control segment.
void parse_mlx5_wqe(const std::uint8_t* wqe, std::uint32_t size, Service service, SendRequest& request);

}  // namespace hcasim::model
