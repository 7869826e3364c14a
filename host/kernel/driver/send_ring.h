// Reads a program's send ring, for what its verbs have not told.
#pragma once

#include <cstdint>
#include <vector>

#include "host/kernel/uverbs/objects.h"

namespace hcasim::host {

// Goes on to the WQE whose doorbell has this head. Returns the size of the message of each WQE on the way.
std::vector<std::uint32_t> follow_send_ring(KernelQp& qp, const model::WqeHead& rung);

// Whether any of the requests that a full queue holds asks for a completion.
bool holds_signalled_request(const KernelQp& qp);

}  // namespace hcasim::host
