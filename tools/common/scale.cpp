#include "tools/common/scale.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

namespace hcasim {
namespace {

// Empty unless all are numbers with the same unit.
std::vector<double> numbers_in(const Words& values) {
    std::vector<double> numbers;
    std::set<std::string> units;
    for (const std::string& value : values) {
        char* unit = nullptr;
        numbers.push_back(std::strtod(value.c_str(), &unit));
        units.insert(unit);
        if (unit == value.c_str() || !std::isfinite(numbers.back()) || units.size() > 1) {
            return {};
        }
    }
    return numbers;
}

double share_of(double value, double low, double high) {
    return high > low ? (value - low) / (high - low) : 0.5;
}

// 1, 2 or 5 times a power of ten.
double round_step(double least) {
    const double decade = std::pow(10, std::floor(std::log10(least)));
    for (const double factor : {1, 2, 5}) {
        if (factor * decade >= least) {
            return factor * decade;
        }
    }
    return 10 * decade;
}

}  // namespace

Scale scale_of_settings(const Words& values) {
    constexpr double wide_range = 30;
    std::vector<double> numbers = numbers_in(values);
    if (numbers.empty()) {
        std::map<std::string, double> ranks;
        for (const std::string& value : values) {
            numbers.push_back(ranks.emplace(value, ranks.size()).first->second);
        }
    } else if (const auto [low, high] = std::minmax_element(numbers.begin(), numbers.end());
               *low > 0 && *high > wide_range * *low) {
        std::transform(numbers.begin(), numbers.end(), numbers.begin(),
                       [](double each) { return std::log(each); });
    }
    const auto [low, high] = std::minmax_element(numbers.begin(), numbers.end());
    Scale scale;
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (const double place = share_of(numbers[index], *low, *high);
            scale.places.emplace(values[index], place).second) {
            scale.ticks.emplace_back(place, values[index]);
        }
    }
    std::sort(scale.ticks.begin(), scale.ticks.end());
    return scale;
}

Scale scale_of_figures(const Words& values) {
    constexpr double wide_range = 100;
    const std::vector<double> numbers = numbers_in(values);
    const auto [least, most] = std::minmax_element(numbers.begin(), numbers.end());
    const bool is_logarithmic = *least > 0 && *most > wide_range * *least;
    const double low = is_logarithmic ? std::log10(*least) : std::min(*least, 0.0);
    const double high = is_logarithmic ? std::log10(*most) : std::max(*most, 0.0);
    const double step = round_step(std::max(high / 6 - low / 6, is_logarithmic || high == low ? 1 : 1e-300));
    const auto first = static_cast<int>(std::floor(low / step));
    const auto last = static_cast<int>(std::ceil(high / step));

    Scale scale;
    for (int tick = first; tick <= last; ++tick) {
        scale.ticks.emplace_back(
            share_of(tick, first, last),
            fmt::format("{:g}", is_logarithmic ? std::pow(10, tick * step) : tick * step));
    }
    for (std::size_t index = 0; index < values.size(); ++index) {
        const double value = is_logarithmic ? std::log10(numbers[index]) : numbers[index];
        scale.places[values[index]] = share_of(value / step, first, last);
    }
    return scale;
}

}  // namespace hcasim
