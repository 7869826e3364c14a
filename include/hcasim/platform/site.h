#pragma once

#include <cstdint>

#include "hcasim/activity.h"
#include "hcasim/incident.h"
#include "hcasim/parameters.h"
#include "hcasim/platform/scheduler.h"
#include "hcasim/probe.h"

namespace hcasim::model {

// Where a block sits. What it refers to must outlive the block.
struct Site {
    Scheduler& scheduler;
    const config::Parameters& parameters;
    ProbeSink* probes = nullptr;
    std::uint16_t node = 0;
    std::uint8_t adapter = 0;
    std::uint16_t lid = 0;
    IncidentSink* incidents = nullptr;
    Activity* activity = nullptr;
};

}  // namespace hcasim::model
