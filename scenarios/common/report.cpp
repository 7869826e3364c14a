#include "report.h"

#include <rapidjson/prettywriter.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace scenario {
namespace {

constexpr int json_format = 1;
constexpr std::size_t page_width = 100;

using Row = std::vector<std::string>;

std::string paragraph(const std::string& text) {
    std::istringstream words(text);
    std::string lines;
    std::size_t column = 0;
    for (std::string word; words >> word; column += word.size() + 1) {
        if (column + word.size() > page_width) {
            lines += "\n ";
            column = 2;
        }
        lines += (lines.empty() ? "" : " ") + word;
    }
    return lines + '\n';
}

std::string metric_cell(const Variant& variant, const std::string& name, const std::string& kind) {
    const auto value = variant.metrics.find(name);
    const auto published = variant.published.find(name);
    return (value ? rounded(*value) + kind.substr(0, 1) : "-") +
           (published ? " [" + rounded(*published) + "]" : "");
}

std::string count_cell(const Variant& variant, const std::string& name) {
    const auto count = variant.counts.find(name);
    return count ? rounded(*count / variant.counts.find("requests").value_or(1)) : "-";
}

// A row of two cells is a name and a remark, which takes no part in the columns.
std::string aligned(const std::vector<Row>& rows) {
    std::vector<std::size_t> widths(rows.front().size());
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < (row.size() > 2 ? row.size() : 1); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    std::ostringstream text;
    for (const Row& row : rows) {
        text << std::left << std::setw(static_cast<int>(widths[0])) << row[0] << std::right;
        for (std::size_t column = 1; column < row.size(); ++column) {
            text << "  " << std::setw(static_cast<int>(widths[column])) << row[column];
        }
        text << '\n';
    }
    return text.str();
}

std::string cause_or_gap(const std::string& cause) {
    return cause.empty() ? "This machine could not measure what would show it." : cause;
}

using JsonWriter = rapidjson::PrettyWriter<rapidjson::StringBuffer>;

void write_text(JsonWriter& json, const char* key, const std::string& text) {
    json.Key(key);
    json.String(text.c_str());
}

void write_figures(JsonWriter& json, const char* key, const Figures& figures) {
    json.Key(key);
    json.StartObject();
    for (const auto& [name, value] : figures.all()) {
        json.Key(name.c_str());
        value == std::trunc(value) ? json.Int64(std::llround(value)) : json.Double(value);
    }
    json.EndObject();
}

}  // namespace

std::string rounded(double value) {
    const double size = std::abs(value);
    int decimals = 0;
    for (const double limit : {99.95, 9.995, 0.0995, 0.00995}) {
        decimals += size < limit && value != std::round(value) ? 1 : 0;
    }
    std::ostringstream text;
    text << std::fixed << std::setprecision(decimals) << value;
    return text.str();
}

std::string sentence(const std::string& pattern, const std::vector<double>& values) {
    std::string text = pattern;
    for (const double value : values) {
        if (!std::isfinite(value)) {
            return "";
        }
        text.replace(text.find("{}"), 2, rounded(value));
    }
    return text;
}

double Variant::operator[](const std::string& metric) const {
    return metrics.find(metric).value_or(NAN);
}

double Variant::per_request(const std::string& count) const {
    return counts.find(count).value_or(NAN) / counts.find("requests").value_or(1);
}

void Variant::restates(const std::string& metric, std::vector<std::string> parameters) {
    restated[metric] = std::move(parameters);
}

void Figures::set(const std::string& name, std::optional<double> value) {
    if (value && std::isfinite(*value)) {
        figures_.emplace_back(name, *value);
    }
}

std::optional<double> Figures::find(const std::string& name) const {
    for (const auto& figure : figures_) {
        if (figure.first == name) {
            return figure.second;
        }
    }
    return std::nullopt;
}

Variant& Report::add(const std::string& name) {
    variants.emplace_back().name = name;
    return variants.back();
}

const Variant* Report::find(const std::string& name) const {
    const auto found = std::find_if(variants.begin(), variants.end(), [&](const Variant& variant) {
        return variant.name == name && variant.skipped.empty();
    });
    return found == variants.end() ? nullptr : &*found;
}

const Variant& Report::operator[](const std::string& name) const {
    static const Variant missing;
    const Variant* variant = find(name);
    return variant != nullptr ? *variant : missing;
}

std::string Report::kind_of(const Variant& variant, const std::string& metric) const {
    const auto found = variant.restated.find(metric);
    if (!fitted_parameters || found == variant.restated.end()) {
        return fitted_parameters ? "predicted" : "";
    }
    const std::vector<std::string>& parameters = found->second;
    const bool are_fitted =
        !parameters.empty() && std::all_of(parameters.begin(), parameters.end(), [&](const std::string& key) {
            return fitted_parameters->count(key) != 0;
        });
    return are_fitted ? "fitted" : "input";
}

std::string Report::table(const Story& story) const {
    Row metrics;
    for (const Variant& variant : variants) {
        for (const auto& figure : variant.metrics.all()) {
            if (std::find(metrics.begin(), metrics.end(), figure.first) == metrics.end()) {
                metrics.push_back(figure.first);
            }
        }
    }
    std::vector<Row> rows{{"variant"}};
    rows[0].insert(rows[0].end(), metrics.begin(), metrics.end());
    rows[0].insert(rows[0].end(), story.counts_shown.begin(), story.counts_shown.end());
    for (const Variant& variant : variants) {
        Row& row = rows.emplace_back(Row{variant.name});
        if (!variant.skipped.empty()) {
            row.push_back("skipped: " + variant.skipped);
            continue;
        }
        for (const std::string& name : metrics) {
            row.push_back(metric_cell(variant, name, kind_of(variant, name)));
        }
        for (const std::string& name : story.counts_shown) {
            row.push_back(count_cell(variant, name));
        }
    }

    std::string text =
        paragraph(story.name + ": " + story.question) + "On " + device + (simulated ? ", simulated" : "") +
        (story.counts_shown.empty() ? "." : ". Counts are for each request.") +
        " Published figures are in brackets.\n" +
        (fitted_parameters
             ? "A letter says whether a figure is an input (i), was fitted (f), or is predicted (p).\n"
             : "") +
        '\n' + aligned(rows) + '\n';
    for (const std::string& finding : findings) {
        text += finding.empty() ? "" : paragraph(finding);
    }
    return text + '\n' + paragraph("Cause: " + cause_or_gap(cause)) +
           (prediction.empty() ? "" : paragraph("What follows: " + prediction)) +
           paragraph("Inputs to the model: " + story.inputs) +
           paragraph("Predicted by it: " + story.predicted) +
           paragraph("Our hypothesis: " + story.hypothesis) + paragraph("Credit: " + story.credit);
}

std::string Report::json(const Story& story) const {
    rapidjson::StringBuffer buffer;
    JsonWriter json(buffer);
    json.SetIndent(' ', 2);
    json.SetMaxDecimalPlaces(9);
    json.StartObject();
    json.Key("format");
    json.Int(json_format);
    json.Key("simulated");
    json.Bool(simulated);
    for (const auto& [key, text] : {std::pair{"scenario", story.name},
                                    {"device", device},
                                    {"question", story.question},
                                    {"cause", cause_or_gap(cause)},
                                    {"prediction", prediction},
                                    {"inputs", story.inputs},
                                    {"predicted", story.predicted},
                                    {"hypothesis", story.hypothesis},
                                    {"credit", story.credit}}) {
        write_text(json, key, text);
    }
    json.Key("findings");
    json.StartArray();
    for (const std::string& finding : findings) {
        if (!finding.empty()) {
            json.String(finding.c_str());
        }
    }
    json.EndArray();
    json.Key("variants");
    json.StartArray();
    for (const Variant& variant : variants) {
        json.StartObject();
        write_text(json, "name", variant.name);
        if (!variant.skipped.empty()) {
            write_text(json, "skipped", variant.skipped);
        }
        write_figures(json, "metrics", variant.metrics);
        if (fitted_parameters) {
            json.Key("kinds");
            json.StartObject();
            for (const auto& [name, value] : variant.metrics.all()) {
                write_text(json, name.c_str(), kind_of(variant, name));
            }
            json.EndObject();
        }
        write_figures(json, "published", variant.published);
        write_figures(json, "counts", variant.counts);
        json.EndObject();
    }
    json.EndArray();
    json.EndObject();
    return std::string(buffer.GetString()) + '\n';
}

}  // namespace scenario
