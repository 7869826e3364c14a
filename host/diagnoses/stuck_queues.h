// Looks into the queues of a process that no longer gets on.
#pragma once

#include <string>
#include <vector>

#include "hcasim/incident.h"
#include "host/kernel/process/process.h"

namespace hcasim::host {

// A QP with requests that it has begun and not finished.
struct BusyQp {
    incident::Queue name;
    bool retries_for_ever = false;  // after RNR NAKs
};

std::vector<BusyQp> busy_qps(const Process& process);

// `subject` is what the loop looks at, which is the address of an ibv_cq if it polls one.
std::string describe_polling(const Process& process, std::uint64_t subject);

// What in them may explain the hang.
std::vector<Incident> stuck_queues(const Process& process);

}  // namespace hcasim::host
