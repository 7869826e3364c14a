// perftest's tables. Columns are found by their headings, as they differ from version to version.
#include <algorithm>
#include <cmath>
#include <sstream>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "tools/calibrate/perftest_banner.h"
#include "tools/calibrate/readers.h"

namespace hcasim::calibrate {
namespace {

struct Column {
    std::string name;  // in lower case, without blanks
    std::string unit;
};

config::Names words_of(std::string_view line) {
    std::istringstream stream{std::string(line)};
    config::Names words;
    for (std::string word; stream >> word;) {
        words.push_back(word);
    }
    return words;
}

// "#bytes #iterations BW peak[MB/sec] ...": a heading ends with its unit, unless it is a single word.
std::vector<Column> read_headings(std::string_view line) {
    std::vector<Column> columns;
    std::string name;
    for (const std::string& word : words_of(line)) {
        const std::size_t bracket = word.find_first_of("[(");
        const std::size_t unit_length = word.find_first_of("])") - bracket - 1;
        const std::string unit = bracket == std::string::npos ? "" : word.substr(bracket + 1, unit_length);
        name += config::lowercase(word.substr(0, bracket));
        if (name.empty() && !columns.empty()) {
            columns.back().unit = unit;
        } else if (name != "bw" && name != "tps" && !name.empty() && name.back() != '%') {
            columns.push_back({name, unit});
            name.clear();
        }
    }
    return columns;
}

// perftest never groups digits, so a comma can only be a decimal one.
std::optional<double> read_cell(std::string word) {
    std::replace(word.begin(), word.end(), ',', '.');
    return to_number(word);
}

class OutputReader {
public:
    explicit OutputReader(std::string file) : file_(std::move(file)) {}

    void read(const std::string& line, const std::string& place) {
        const std::string_view text = without_quoting(line);
        if (const std::size_t start = config::lowercase(text).find("#bytes"); start != std::string::npos) {
            begin_table(text.substr(start), place);
        } else if (const config::Names cells = words_of(text); is_row(cells)) {
            has_rows_ = true;
            try {
                read_row(cells);
            } catch (const config::Error& error) {
                // perftest prints zeros, inf or nan when a measurement fails, and goes on.
                reading_.remarks.push_back(place + error.what() + "; left out this row");
            }
        } else {
            banner_.read(text);
            // A rule ends a table, whereas a warning may stand between two of its rows.
            if (banner_.tool() != table_.tool || (has_rows_ && text.substr(0, 5) == "-----")) {
                columns_.clear();
            }
        }
    }

    Reading take() { return std::move(reading_); }

private:
    static std::string_view without_quoting(std::string_view line) {
        return line.substr(std::min(line.find_first_not_of("> \t"), line.size()));
    }

    bool is_row(const config::Names& cells) const {
        return !columns_.empty() && cells.size() >= 2 && read_cell(cells[0]) && read_cell(cells[1]);
    }

    std::optional<std::size_t> find_column(std::string_view name) const {
        const auto found = std::find_if(columns_.begin(), columns_.end(),
                                        [&](const Column& column) { return column.name == name; });
        return found == columns_.end() ? std::nullopt : std::optional<std::size_t>(found - columns_.begin());
    }

    void begin_table(std::string_view headings, const std::string& place) {
        columns_ = read_headings(headings);
        has_rows_ = false;
        table_ = {};
        table_.tool = banner_.tool();
        table_.options = banner_.options();
        table_.source = file_;
        table_.device = banner_.device();
        table_.is_loopback = banner_.is_loopback();
        table_.is_ethernet = banner_.is_ethernet();
        if (table_.tool.empty()) {
            throw config::Error(
                "nothing says which test made this table; keep perftest's title above it, or the command");
        }
        if (!banner_.obstacle().empty()) {
            reading_.remarks.push_back(place + "left out this run of " + table_.tool + ", as " +
                                       banner_.obstacle());
            columns_.clear();
            return;
        }
        if (table_.is_loopback) {
            reading_.remarks.push_back(
                place + "this run of " + table_.tool +
                " was a loopback, as both ends have one LID; the simulated run crosses a link");
        }

        const bool latency = measures_latency(table_.tool);
        const bool has_typical = find_column("t_typical").has_value();
        table_.metric = latency ? (has_typical ? Metric::t_typical : Metric::t_avg) : Metric::bw_avg;
        const auto column = find_column(latency ? name_of(table_.metric) : "bwaverage");
        if (!column) {
            throw config::Error("a table of " + table_.tool + " needs the column " +
                                (latency ? "t_typical or t_avg" : "BW average"));
        }
        value_column_ = *column;
        scale_of(columns_[value_column_].unit, table_.metric, 1);
    }

    void read_row(const config::Names& cells) {
        // The last row of a run that was cut short may also have lost digits.
        if (cells.size() < columns_.size()) {
            throw config::Error("the row has " + std::to_string(cells.size()) + " columns, and its heading " +
                                std::to_string(columns_.size()));
        }
        Measurement point = table_;
        point.bytes = static_cast<std::int64_t>(number_in(cells, 0, 1, largest_message));
        if (const auto column = find_column("#iterations")) {
            point.iterations = static_cast<std::int64_t>(number_in(cells, *column, 1, 1e15)) / banner_.qps();
        }
        // Above this size, perftest by itself asks for every completion.
        if (constexpr int moderated_up_to = 8192;
            point.bytes > moderated_up_to && point.options.count("-l") == 0) {
            point.options.erase("-Q");
        }
        point.value = scaled(cells, value_column_, point);

        // In Gb/s, a small message's bandwidth has only a digit or two. The rate has more.
        if (const auto rate = find_column("msgrate"); rate && !point.is_latency()) {
            const std::string& cell = cells[value_column_];
            const std::size_t point_at = std::min(cell.find_first_of(".,"), cell.size() - 1);
            const double rounding = std::pow(0.1, cell.size() - 1 - point_at) *
                                    scale_of(columns_[value_column_].unit, point.metric, point.bytes);
            if (rounding > point.value / 1000) {
                point.value = scaled(cells, *rate, point);
            }
        }
        if (point.value <= 0) {
            throw config::Error(columns_[value_column_].name + " is zero");
        }
        reading_.points.push_back(point);
    }

    double scaled(const config::Names& cells, std::size_t column, const Measurement& point) const {
        return number_in(cells, column, 0, 1e9) * scale_of(columns_[column].unit, point.metric, point.bytes);
    }

    double number_in(const config::Names& cells, std::size_t column, double lowest, double highest) const {
        const std::optional<double> number = read_cell(cells[column]);
        if (!number || *number < lowest || *number > highest) {
            throw config::Error(config::excerpt(columns_[column].name) + ": " + config::quote(cells[column]) +
                                (number ? " is out of range" : " is not a number"));
        }
        return *number;
    }

    std::string file_;
    PerftestBanner banner_;
    std::vector<Column> columns_;  // empty outside a table
    std::size_t value_column_ = 0;
    bool has_rows_ = false;
    Measurement table_;  // what the table's points have in common
    Reading reading_;
};

}  // namespace

Reading read_perftest_output(const std::vector<std::string>& lines, const std::string& file) {
    OutputReader reader(file);
    for (std::size_t index = 0; index < lines.size(); ++index) {
        const std::string place = file + ":" + std::to_string(index + 1) + ": ";
        try {
            reader.read(lines[index], place);
        } catch (const config::Error& error) {
            throw config::Error(place + error.what());
        }
    }
    return reader.take();
}

}  // namespace hcasim::calibrate
