#include <algorithm>
#include <array>
#include <cmath>

#include "accuracy/fit.h"

namespace hcasim::accuracy {

std::vector<bool> choose_points(const Measurements& points, std::size_t most) {
    std::vector<bool> chosen(points.size(), points.size() <= most);
    std::map<std::string, std::vector<std::size_t>> sweeps;
    for (std::size_t index = 0; index < points.size(); ++index) {
        sweeps[points[index].test()].push_back(index);
    }

    // The fixed cost, the rate of the link, one packet, either side of the inline limit, and what lies
    // between.
    constexpr std::array<double, 10> telling_sizes = {2, 65536, 2048, 256, 128, 1024, 512, 8192, 32, 4096};
    std::size_t count = 0;
    for (const double size : telling_sizes) {
        const auto distance = [&](std::size_t index) {
            return std::abs(std::log(static_cast<double>(points[index].bytes) / size));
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

}  // namespace hcasim::accuracy
