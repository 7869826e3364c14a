// The two ways in which the scenarios time a request: alone, and in a stream.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "connection.h"

namespace scenario {

// Medians, less the time that it takes to read the clock.
struct LoneTimes {
    double post_ns = 0;
    double latency_ns = 0;  // from the start of the post until its completion has been polled
};

// Each call of `post` must lead to one completion. The adapter is idle before each.
LoneTimes time_alone(const Connection& connection, int samples, const std::function<void()>& post);

struct Batching {
    int chain = 1;             // requests in one post
    bool signals_all = false;  // and not only one in a quarter of the queue
};

// Posts `request` again and again. Returns millions a second.
double stream(const Connection& connection, ibv_send_wr request, int count, const Batching& batching = {});

// What two reads of the clock show with nothing between them.
double clock_overhead_ns();

}  // namespace scenario
