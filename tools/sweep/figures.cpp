#include "tools/sweep/figures.h"

#include <algorithm>
#include <cctype>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "tools/calibrate/readers.h"
#include "tools/calibrate/saved_text.h"

namespace hcasim::sweep {
namespace {

// Of a name that is printed again, the last value counts.
void read_named_number(Figures& figures, const std::string& line) {
    const auto is_in_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    const std::string name(line.begin(), std::find_if_not(line.begin(), line.end(), is_in_name));
    const std::size_t start = line.find_first_not_of(" \t:=", name.size());
    if (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 || start == name.size() ||
        start == std::string::npos) {
        return;
    }
    if (const auto value = calibrate::to_number(config::trim(std::string_view(line).substr(start)))) {
        const auto known = std::find_if(figures.begin(), figures.end(),
                                        [&](const auto& each) { return each.first == name; });
        (known != figures.end() ? *known : figures.emplace_back(name, 0)).second = *value;
    }
}

// The reader leaves out runs whose banners show settings that `hcasim validate` cannot repeat. A sweep wants
// them all, so each table gets a banner that says only which kind it is.
std::vector<std::string> bare_tables(const std::vector<std::string>& lines) {
    std::vector<std::string> kept;
    for (const std::string& line : lines) {
        const std::string_view text = config::trim(line);
        const bool is_heading = text.substr(0, 6) == "#bytes";
        if (is_heading) {
            kept.emplace_back(text.find("BW") == std::string_view::npos ? "$ ib_send_lat" : "$ ib_send_bw");
        }
        if (is_heading || text.find_first_of("-0123456789") == 0) {
            kept.push_back(line);
        }
    }
    return kept;
}

Figures figures_of_point(const calibrate::Measurement& point, bool in_cycles) {
    const auto bytes = static_cast<double>(point.bytes);
    if (point.is_latency()) {
        return {{"bytes", bytes},
                {std::string(name_of(point.metric)) + (in_cycles ? "_cycles" : "_us"), point.value}};
    }
    return {{"bytes", bytes},
            {"bw_avg_mib_s", point.value},
            {"msg_rate_mpps", point.value * calibrate::mebibyte / bytes / 1e6}};
}

}  // namespace

std::vector<Figures> read_figures(const std::string& output) {
    const std::vector<std::string> lines = calibrate::clean_lines(output);
    std::vector<Figures> rows;
    const calibrate::Reading reading = calibrate::read_perftest_output(bare_tables(lines), "table");
    if (!reading.remarks.empty()) {
        throw config::Error(reading.remarks.front());
    }
    for (const calibrate::Measurement& point : reading.points) {
        rows.push_back(figures_of_point(point, output.find("[cycles]") != std::string::npos));
    }
    rows.resize(std::max<std::size_t>(rows.size(), 1));
    for (Figures& row : rows) {
        for (const std::string& line : lines) {
            read_named_number(row, line);
        }
    }
    return rows;
}

}  // namespace hcasim::sweep
