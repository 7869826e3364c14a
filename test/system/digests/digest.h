// A workload's probes, boiled down to a line for each stage.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "test/support/trace.h"

namespace hcasim::test {

struct StageDigest {
    std::string stage;
    std::int64_t stays = 0;
    std::int64_t bytes = 0;
    std::int64_t first_ended_ps = 0;
    std::int64_t waiting_ps = 0;
    std::int64_t service_ps = 0;
    // Of each stay's place, request, times and size. Evidence is left out, as it holds addresses.
    std::string hash;
};

// In the order in which the stages first end, which is that of a request's way.
using Digest = std::vector<StageDigest>;

Digest digest_of(const std::vector<TraceEvent>& stays);
std::string to_text(const Digest& digest);
Digest parse_digest(const std::string& text);

// Empty if the two are the same. Otherwise it starts with the name of the first stage that moved.
std::string first_move(const Digest& before, const Digest& after);

}  // namespace hcasim::test
