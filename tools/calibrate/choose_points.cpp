#include <algorithm>
#include <array>
#include <cmath>

#include "tools/calibrate/fit.h"

namespace hcasim::calibrate {
namespace {

using TellingSizes = std::array<double, 8>;

// Both start with the fixed cost, the link's rate and one packet. Then come the two sides of the inline
// limit, or the sizes at which the bottleneck changes.
constexpr TellingSizes telling_latencies = {2, 65536, 2048, 256, 128, 8192, 32, 1024};
constexpr TellingSizes telling_bandwidths = {2, 65536, 2048, 512, 1024, 256, 4096, 128};

}  // namespace

std::vector<bool> choose_points(const Measurements& points, std::size_t most) {
    std::vector<bool> chosen(points.size(), points.size() <= most);
    std::map<std::string, std::vector<std::size_t>> sweeps;
    for (std::size_t index = 0; index < points.size(); ++index) {
        sweeps[points[index].test()].push_back(index);
    }

    std::size_t count = 0;
    for (std::size_t turn = 0; turn < points.size(); ++turn) {
        const auto distance = [&](std::size_t index) {
            const TellingSizes& sizes = points[index].is_latency() ? telling_latencies : telling_bandwidths;
            return std::abs(std::log(static_cast<double>(points[index].bytes) / sizes[turn % sizes.size()]));
        };
        for (auto& sweep : sweeps) {
            std::vector<std::size_t>& left = sweep.second;
            const auto nearest =
                std::min_element(left.begin(), left.end(),
                                 [&](std::size_t a, std::size_t b) { return distance(a) < distance(b); });
            if (nearest != left.end() && count++ < most) {
                chosen[*nearest] = true;
                left.erase(nearest);
            }
        }
    }
    return chosen;
}

}  // namespace hcasim::calibrate
