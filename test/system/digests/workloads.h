// The workloads whose times are pinned, and how each is run.
#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "test/support/process.h"
#include "test/system/digests/digest.h"

namespace hcasim::test {

struct Workload {
    std::string name;
    std::string guest_case;
    Command options{};
    int nodes = 2;

    std::string digest_path() const;
    // Empty if there is none yet.
    Digest stored_digest() const;
};

std::ostream& operator<<(std::ostream& stream, const Workload& workload);

const std::vector<Workload>& workloads();

struct Conditions {
    bool has_bystanders = false;  // two more nodes, which keep each other busy
    bool naps_between_polls = false;
};

// Throws, showing all that the run printed, unless it succeeds. The bystanders' own stays are left out.
std::vector<TraceEvent> stays_of(const Workload& workload, const Conditions& conditions = {});

}  // namespace hcasim::test
