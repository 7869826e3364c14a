#include "timing.h"

#include <algorithm>

#include "hcasim/dv.h"

namespace scenario {
namespace {

double median_of(std::vector<std::int64_t> samples) {
    const auto middle = samples.begin() + static_cast<std::ptrdiff_t>(samples.size() / 2);
    std::nth_element(samples.begin(), middle, samples.end());
    return static_cast<double>(*middle);
}

}  // namespace

double clock_overhead_ns() {
    std::vector<std::int64_t> samples(15);
    for (std::int64_t& sample : samples) {
        const std::int64_t first = now_ns();
        sample = now_ns() - first;
    }
    return median_of(samples);
}

LoneTimes time_alone(const Connection& connection, int samples, const std::function<void()>& post) {
    constexpr std::uint64_t rest_ns = 2000;
    std::vector<std::int64_t> posts(samples);
    std::vector<std::int64_t> latencies(samples);
    for (int sample = 0; sample < samples; ++sample) {
        const std::int64_t began = now_ns();
        post();
        posts[sample] = now_ns() - began;
        connection.await();
        latencies[sample] = now_ns() - began;
        hcasimdv_compute(rest_ns);
    }
    const double overhead = clock_overhead_ns();
    return {median_of(posts) - overhead, median_of(latencies) - overhead};
}

double stream(const Connection& connection, ibv_send_wr request, int count, const Batching& batching) {
    const int depth = static_cast<int>(connection.granted.max_send_wr);
    const int signal_period = batching.signals_all ? 1 : std::max(depth / 4, 1);
    std::vector<ibv_send_wr> chain(batching.chain, request);
    const std::int64_t began = now_ns();
    for (int posted = 0, completed = 0; completed < count;) {
        while (posted < count && posted - completed + batching.chain <= depth) {
            const int length = std::min(batching.chain, count - posted);
            for (int index = 0; index < length; ++index) {
                chain[index].wr_id = ++posted;
                chain[index].send_flags =
                    posted % signal_period == 0 || posted == count ? IBV_SEND_SIGNALED : 0;
                chain[index].next = index + 1 < length ? &chain[index + 1] : nullptr;
            }
            connection.post(chain.front());
        }
        completed = static_cast<int>(connection.await().wr_id);
    }
    return count * 1e3 / static_cast<double>(now_ns() - began);
}

}  // namespace scenario
