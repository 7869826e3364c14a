// Draws lines and dots as an SVG picture.
#pragma once

#include <string>
#include <vector>

namespace hcasim {

struct ChartPoint {
    std::string x;       // a setting, which need not be a number
    std::string y;       // a number
    std::string remark;  // shown on hovering
};

struct ChartSeries {
    enum class Style { dotted_line, line, dots, hollow_dots };

    // The series of one name have one colour and one entry in the legend. An empty name has no entry.
    std::string name;
    std::vector<ChartPoint> points{};
    Style style = Style::dotted_line;
};

struct Chart {
    std::string title;
    std::string x_name;
    std::vector<ChartSeries> series;  // with at least one point among them
};

// One chart fills the picture. Several stand in rows, above one legend.
std::string draw_charts(const std::vector<Chart>& charts);

}  // namespace hcasim
