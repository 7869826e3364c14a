// One figure that perftest or `load` printed, with all that is needed to run the same test again.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hcasim::calibrate {

// The first three are perftest's, and the others those of `load`. Times are held in microseconds, bandwidth
// in MiB/s, and a rate in millions a second.
enum class Metric : std::uint8_t { t_typical, t_avg, bw_avg, rate, latency, event_cost };

// The program of scenarios/load.cpp.
inline constexpr std::string_view load_tool = "load";

struct Measurement {
    std::string tool;
    // perftest's options, such as "-m" and "2048". A switch has an empty value, and so has each word
    // of a flow of `load`.
    std::map<std::string, std::string> options;
    std::int64_t bytes = 0;
    std::int64_t iterations = 0;  // of each QP; 0 if unknown
    Metric metric = Metric::t_typical;
    double value = 0;

    std::string source;    // who published it, or the file that it is from
    std::string profile;   // of the system that it was taken on, if that is known
    std::string device;    // likewise
    std::string topology;  // likewise, as link.topology has it
    bool is_loopback = false;
    bool is_ethernet = false;

    bool is_latency() const { return metric != Metric::bw_avg && metric != Metric::rate; }
    bool is_load() const { return tool == load_tool; }
    bool is_mlx5() const { return device.compare(0, 4, "mlx5") == 0; }
    // A built-in profile of its family and its link layer, whatever `profile` says.
    std::string likeliest_profile() const;
    // The tool with its options: what the points of one sweep have in common.
    std::string test() const;
    // The simulated value's deviation, as a share of the measured one.
    double error_of(double simulated) const { return simulated / value - 1; }
};

using Measurements = std::vector<Measurement>;
using Values = std::vector<double>;

inline constexpr double mebibyte = 1 << 20;
inline constexpr std::int64_t largest_message = std::int64_t{1} << 30;

// ib_send_lat and its seven siblings. No other program is ever run, but for `load`.
const std::vector<std::string>& perftest_tools();
bool measures_latency(std::string_view tool);

std::string_view name_of(Metric metric);
std::string_view unit_of(Metric metric);

// What one `unit` comes to in the metric's own unit, for messages of `bytes`. A bandwidth may be a message
// rate. "MB/s" is binary, as it is in perftest. Throws config::Error.
double scale_of(std::string_view unit, Metric metric, std::int64_t bytes);

// The whole of `text` as a finite number.
std::optional<double> to_number(std::string_view text);

double median(Values values);

}  // namespace hcasim::calibrate
