#include "tools/calibrate/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tools/common/quoting.h"

namespace hcasim::calibrate {
namespace {

constexpr int panels_in_a_row = 3;
constexpr int panel_width = 300;
constexpr int panel_height = 220;
constexpr int legend_height = 28;
// The frame inside a panel.
constexpr double frame_left = 48;
constexpr double frame_right = 288;
constexpr double frame_top = 36;
constexpr double frame_bottom = 182;

constexpr const char* plot_style =
    "<style>text{font:11px sans-serif;fill:#222}.title{font-weight:bold}.end{text-anchor:end}"
    ".middle{text-anchor:middle}.grid{stroke:#ddd}.model{fill:none;stroke:#0072b2;stroke-width:2}"
    "circle{stroke:#d55e00;stroke-width:1.5;fill:#d55e00}.predicted{fill:#fff}</style>\n";

std::string panel_of(const Measurement& point) {
    return point.profile + " " + point.test();
}

std::string size_label(int power) {
    return fmt::format("{}{}", 1 << power % 10,
                       std::string_view(" KMG").substr(power / 10, power < 10 ? 0 : 1));
}

// Both axes are logarithmic.
class Panel {
public:
    Panel(const std::string& name, const Comparison& measured, const Comparison& sweeps) {
        for (const ComparedPoint& each : measured) {
            if (panel_of(each.point) == name) {
                dots_.push_back(each);
                include(each.point.bytes, each.point.value);
            }
        }
        for (const ComparedPoint& each : sweeps) {
            if (panel_of(each.point) == name) {
                line_.push_back(each);
                include(each.point.bytes, each.simulated);
            }
        }
    }

    std::string draw() const {
        const Measurement& first = dots_.front().point;
        std::string svg = fmt::format(
            "<text class='title' x='{}' y='14'>{}</text><text x='{}' y='28'>{}, in {}</text>\n", frame_left,
            xml_text(first.test()), frame_left, xml_text(first.profile), unit_of(first.metric));
        svg += grid() + "<polyline class='model' points='";
        for (const ComparedPoint& each : line_) {
            svg += fmt::format("{:.1f},{:.1f} ", x_of(each.point.bytes), y_of(each.simulated));
        }
        svg += "'/>\n";
        for (const ComparedPoint& each : dots_) {
            svg += fmt::format(
                "<circle{} cx='{:.1f}' cy='{:.1f}' r='3'><title>{} B: {:+.1f}%</title></circle>\n",
                each.fitted ? "" : " class='predicted'", x_of(each.point.bytes), y_of(each.point.value),
                each.point.bytes, 100 * each.error());
        }
        return svg;
    }

private:
    void include(std::int64_t bytes, double value) {
        largest_power_ = std::max(largest_power_, std::log2(static_cast<double>(bytes)));
        low_ = std::min(low_, std::log10(value) - 0.1);
        high_ = std::max(high_, std::log10(value) + 0.1);
    }

    double x_of(std::int64_t bytes) const {
        return frame_left +
               (frame_right - frame_left) * std::log2(static_cast<double>(bytes)) / largest_power_;
    }
    double y_of(double value) const {
        return frame_bottom + (frame_top - frame_bottom) * (std::log10(value) - low_) / (high_ - low_);
    }

    std::string grid() const {
        std::string svg;
        for (int power = 0; power <= largest_power_; power += 4) {
            svg += fmt::format(
                "<path class='grid' d='M{0:.1f} {1}V{2}'/><text class='middle' x='{0:.1f}' "
                "y='{3}'>{4}</text>\n",
                x_of(std::int64_t{1} << power), frame_top, frame_bottom, frame_bottom + 14,
                size_label(power));
        }
        for (int decade = static_cast<int>(std::floor(low_)); decade <= high_; ++decade) {
            for (const double step : {1, 3}) {
                const double value = step * std::pow(10, decade);
                if (std::log10(value) >= low_ && std::log10(value) <= high_) {
                    svg += fmt::format(
                        "<path class='grid' d='M{0} {1:.1f}H{2}'/><text class='end' x='{3}' y='{1:.1f}' "
                        "dy='4'>{4:g}</text>\n",
                        frame_left, y_of(value), frame_right, frame_left - 5, value);
                }
            }
        }
        return svg +
               fmt::format("<text class='end' x='{}' y='{}'>bytes</text>\n", frame_right, frame_bottom + 27);
    }

    Comparison dots_;
    Comparison line_;
    double largest_power_ = 1;
    double low_ = HUGE_VAL;  // these two are exponents of ten
    double high_ = -HUGE_VAL;
};

// An atomic has one size, and so no curve.
bool has_curve(const Measurement& point) {
    return point.tool.find("atomic") == std::string::npos;
}

}  // namespace

Measurements sweep_sizes(const Measurements& points) {
    std::map<std::string, std::set<std::int64_t>> sizes;
    for (const Measurement& point : points) {
        std::set<std::int64_t>& own = sizes[panel_of(point)];
        own.insert(point.bytes);
        // A datagram has to fit in the MTU.
        const bool datagram = point.test().find("-c UD") != std::string::npos;
        for (std::int64_t bytes = 2; bytes <= (datagram ? point.bytes : 1 << 20); bytes *= 2) {
            own.insert(bytes);
        }
    }
    Measurements sweeps;
    for (const Measurement& point : points) {
        std::set<std::int64_t>& own = sizes[panel_of(point)];
        for (auto size = own.begin(); has_curve(point) && size != own.end(); size = own.erase(size)) {
            sweeps.emplace_back(point).bytes = *size;
        }
    }
    return sweeps;
}

std::string to_svg(const Comparison& measured, const Comparison& sweeps) {
    std::set<std::string> drawn;
    std::string panels;
    int count = 0;
    for (const ComparedPoint& each : measured) {
        if (has_curve(each.point) && drawn.insert(panel_of(each.point)).second) {
            panels += fmt::format("<g transform='translate({} {})'>\n{}</g>\n",
                                  count % panels_in_a_row * panel_width,
                                  legend_height + count / panels_in_a_row * panel_height,
                                  Panel(panel_of(each.point), measured, sweeps).draw());
            ++count;
        }
    }
    const int height = legend_height + (count + panels_in_a_row - 1) / panels_in_a_row * panel_height;
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}'>\n{2}"
        "<rect width='{0}' height='{1}' fill='#fff'/>\n"
        "<path class='model' d='M48 12h24'/><text x='78' y='16'>simulated</text>\n"
        "<circle cx='160' cy='12' r='3'/><text x='170' y='16'>measured, and fitted to</text>\n"
        "<circle class='predicted' cx='330' cy='12' r='3'/><text x='340' y='16'>measured, and "
        "predicted</text>\n"
        "{3}</svg>\n",
        panels_in_a_row * panel_width, height, plot_style, panels);
}

}  // namespace hcasim::calibrate
