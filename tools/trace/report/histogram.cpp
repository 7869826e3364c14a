#include <fmt/core.h>

#include <array>
#include <cmath>

#include "tools/trace/explain/wording.h"
#include "tools/trace/report/figures.h"

namespace hcasim::trace {
namespace {

constexpr int histogram_bins = 60;
constexpr int histogram_ticks = 6;
constexpr double plot_left = 90;
constexpr double plot_width = 1060;
constexpr double plot_top = 44;
constexpr double plot_height = 200;

// Logarithmic when the latencies are far apart.
class LatencyAxis {
public:
    LatencyAxis(Time least, Time most) : is_logarithmic_(to_ns(most) > 10 * to_ns(least)) {
        const double margin =
            std::max((scaled(most) - scaled(least)) / 20, is_logarithmic_ ? 0 : scaled(least) / 20);
        low_ = scaled(least) - margin;
        span_ = scaled(most) + margin - low_;
    }

    bool is_logarithmic() const { return is_logarithmic_; }
    // From 0 to 1.
    double position(Time time) const { return (scaled(time) - low_) / span_; }
    Time time_at(double position) const {
        const double value = low_ + position * span_;
        return from_ns(std::min(is_logarithmic_ ? std::exp(value) : value, to_ns(never)));
    }

private:
    double scaled(Time time) const { return is_logarithmic_ ? std::log(to_ns(time)) : to_ns(time); }

    bool is_logarithmic_;
    double low_ = 0;
    double span_ = 1;
};

std::string quantile_mark(std::string_view name, double position, double label_y) {
    return fmt::format(R"(<path class="mark" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}">{4}</text>)",
                       plot_left + position * plot_width, label_y + 4, plot_top + plot_height, label_y, name);
}

}  // namespace

std::string histogram_figure(const Distribution& latency) {
    const LatencyAxis axis(latency.quantile(0), latency.most());
    std::array<std::int64_t, histogram_bins> counts{};
    for (const auto& [floor, bucket] : latency.buckets()) {
        counts.at(static_cast<std::size_t>(axis.position(bucket.least) * histogram_bins)) += bucket.count;
    }
    const std::int64_t tallest = *std::max_element(counts.begin(), counts.end());
    constexpr double bottom = plot_top + plot_height;
    constexpr double bin_width = plot_width / histogram_bins;

    std::string svg = fmt::format(
        R"(<svg viewBox="0 0 1200 {0}" role="img" aria-label="Histogram of latencies">)"
        R"(<path class="rule" d="M{1} {2}h{3}M{1} {4}h{3}"/><text class="tick end" x="{5}" y="{2}" dy="5">{6}</text>)"
        R"(<text class="tick end" x="{5}" y="{4}" dy="5">0</text>)",
        bottom + 52, plot_left, plot_top, plot_width, bottom, plot_left - 8, tallest);
    for (int bin = 0; bin < histogram_bins; ++bin) {
        if (const std::int64_t count = counts.at(bin); count > 0) {
            // A single slow request must stay visible among a million.
            const double height =
                std::max(4.0, plot_height * static_cast<double>(count) / static_cast<double>(tallest));
            svg += fmt::format(
                R"(<rect class="box cpu" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{} near {}</title></rect>)",
                plot_left + bin * bin_width, bottom - height, bin_width, height, counted(count, "request"),
                rounded(axis.time_at((bin + 0.5) / histogram_bins)));
        }
    }
    for (int tick = 0; tick <= histogram_ticks; ++tick) {
        const double position = static_cast<double>(tick) / histogram_ticks;
        svg += fmt::format(
            R"(<path class="rule" d="M{0:.1f} {1}v6"/><text class="tick" x="{0:.1f}" y="{2}">{3}</text>)",
            plot_left + position * plot_width, bottom, bottom + 22, rounded(axis.time_at(position)));
    }
    svg += quantile_mark("99%", axis.position(latency.quantile(0.99)), plot_top - 28);
    svg += quantile_mark("median", axis.position(latency.quantile(0.5)), plot_top - 10);
    return svg + fmt::format("<text x=\"600\" y=\"{}\">requests by latency{}</text></svg>\n", bottom + 46,
                             axis.is_logarithmic() ? ", on a logarithmic scale" : "");
}

}  // namespace hcasim::trace
