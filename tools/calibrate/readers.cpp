#include "tools/calibrate/readers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "tools/calibrate/saved_text.h"

namespace hcasim::calibrate {
namespace {

// Each takes a run.
constexpr std::size_t most_measurements = 10'000;
constexpr std::size_t most_remarks = 10;
// Repeats on one healthy system agree far better.
constexpr double widest_spread = 1.25;

// Makes one point, with the median value, of those that repeat the same test on the same system.
void merge_repeats(Reading& reading) {
    std::map<std::tuple<std::string, std::string, bool, bool, std::string, std::string, std::int64_t, Metric>,
             std::size_t>
        places;
    Measurements merged;
    std::vector<Values> repeats;
    for (const Measurement& point : reading.points) {
        const auto [place, is_new] =
            places.try_emplace({point.profile, point.device, point.is_ethernet, point.is_loopback,
                                point.topology, point.test(), point.bytes, point.metric},
                               merged.size());
        if (is_new) {
            merged.push_back(point);
            repeats.emplace_back();
        }
        if (merged.size() > most_measurements) {
            throw config::Error(
                fmt::format("{}: there are more than {} different points", point.source, most_measurements));
        }
        repeats[place->second].push_back(point.value);
    }
    for (std::size_t index = 0; index < merged.size(); ++index) {
        Measurement& point = merged[index];
        point.value = median(repeats[index]);
        const auto [least, most] = std::minmax_element(repeats[index].begin(), repeats[index].end());
        if (*most > *least * widest_spread) {
            reading.remarks.push_back(fmt::format(
                "{}: the repeats of {} at {} bytes range from {:.2f} to {:.2f} {}, and may be of different "
                "systems; their median counts",
                point.source, point.test(), point.bytes, *least, *most, unit_of(point.metric)));
        }
    }
    reading.points = std::move(merged);
}

void tell_systems_apart(Reading& reading) {
    std::set<std::string> devices;
    for (const Measurement& point : reading.points) {
        devices.insert(point.device);
    }
    devices.erase("");
    for (Measurement& point : reading.points) {
        point.source += devices.size() > 1 && !point.device.empty() ? " on " + point.device : "";
        point.source += point.is_loopback ? " (loopback)" : "";
    }
    if (devices.size() > 1) {
        reading.remarks.insert(
            reading.remarks.begin(),
            "the runs are of different adapters (" +
                config::excerpt(config::join({devices.begin(), devices.end()}, ", ")) +
                "); their points are kept apart, but a profile can describe only one kind");
    }
}

}  // namespace

Reading read_measurements(const std::vector<std::string>& paths) {
    Reading all;
    for (const std::string& path : paths) {
        const std::vector<std::string> lines = clean_lines(read_saved_file(path));
        const Reading one = is_point_table(lines) ? Reading{read_point_table(lines, path), {}}
                                                  : read_perftest_output(lines, path);
        if (one.points.empty()) {
            throw config::Error(
                one.remarks.empty()
                    ? path + ": found no results; perftest prints them under a line that starts with #bytes"
                    : one.remarks.front() + ", and the file holds no other results");
        }
        all.points.insert(all.points.end(), one.points.begin(), one.points.end());
        all.remarks.insert(all.remarks.end(), one.remarks.begin(), one.remarks.end());
    }
    merge_repeats(all);
    tell_systems_apart(all);
    if (const std::size_t count = all.remarks.size(); count > most_remarks + 1) {
        all.remarks.resize(most_remarks);
        all.remarks.push_back(fmt::format("and {} more remarks", count - most_remarks));
    }
    return all;
}

Measurements published_measurements(Published which) {
    constexpr std::array<std::string_view, 4> tables = {
#include "published_points.inc"
        ,
#include "published_load_points.inc"
        ,
#include "published_unfitted_points.inc"
        ,
#include "published_mlx5_points.inc"
    };
    return read_point_table(clean_lines(tables.at(static_cast<std::size_t>(which))), "the published points");
}

}  // namespace hcasim::calibrate
