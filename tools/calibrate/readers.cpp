#include "tools/calibrate/readers.h"

#include "hcasim/error.h"
#include "tools/calibrate/saved_text.h"

namespace hcasim::calibrate {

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
    all.points = merge_repeats(all.points);
    return all;
}

Measurements published_measurements() {
    constexpr std::string_view table =
#include "published_points.inc"
        ;
    return read_point_table(clean_lines(table), "published.csv");
}

}  // namespace hcasim::calibrate
