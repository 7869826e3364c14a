#include "tools/calibrate/knob.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "model/config/units.h"

namespace hcasim::calibrate {
namespace {

using config::Declaration;
using config::Kind;

struct Quantity {
    const char* unit;
    int decimals;
    double least_step;
};

Quantity quantity_of(Kind kind) {
    switch (kind) {
        case Kind::Duration:
            return {"ns", 1, 25};
        case Kind::Cycles:
            return {"cycles", 1, 3};
        case Kind::Bytes:
            return {"B", 0, 16};
        case Kind::Frequency:
            return {"MHz", 0, 1};
        case Kind::Bandwidth:
            return {"MB/s", 0, 1};
        default:
            return {"", 3, 0.02};
    }
}

double amount_of(Kind kind, std::string_view text) {
    switch (kind) {
        case Kind::Duration:
            return to_ns(config::parse_duration(text));
        case Kind::Cycles:
            return config::parse_cycles(text);
        case Kind::Bytes:
            return static_cast<double>(config::parse_bytes(text));
        case Kind::Count:
            return static_cast<double>(config::parse_count(text));
        case Kind::Frequency:
            return config::parse_frequency(text) / 1e6;
        case Kind::Bandwidth:
            return config::parse_bandwidth(text) / 1e6;
        default:
            return config::parse_ratio(text);
    }
}

const std::string& value_of(const Declaration& parameter, const config::Profile& profile) {
    return profile.settings().at(static_cast<std::size_t>(&parameter - config::declarations().data())).value;
}

bool has_bounds(const Declaration& parameter) {
    return parameter.range.find("..") != std::string_view::npos;
}

double within_range(const Declaration& parameter, double amount) {
    const std::size_t dots = parameter.range.find("..");
    return std::clamp(amount, amount_of(parameter.kind, parameter.range.substr(0, dots)),
                      amount_of(parameter.kind, parameter.range.substr(dots + 2)));
}

}  // namespace

Knob::Knob(std::string_view name) : name_(config::trim(name)) {
    for (const std::string& key : config::split(name_, '+')) {
        parameters_.push_back(&config::find_declaration(config::trim(key)));
    }
    if (parameters_.empty() || parameters_.front()->kind == Kind::Text) {
        throw config::Error("'" + name_ + "' is nothing that could be fitted");
    }
    for (const Declaration* parameter : parameters_) {
        if (parameters_.size() > 1 && (is_discrete() || parameter->kind != parameters_.front()->kind)) {
            throw config::Error("'" + name_ + "': only times, sizes or rates of one kind can move together");
        }
    }
}

std::string Knob::text_in(const config::Profile& profile) const {
    config::Names values;
    for (const Declaration* parameter : parameters_) {
        values.push_back(value_of(*parameter, profile));
    }
    return config::join(values, "+");
}

bool Knob::is_discrete() const {
    return parameters_.front()->kind == Kind::Count || !has_bounds(*parameters_.front());
}

config::Names Knob::alternatives(const config::Profile& profile) const {
    const Declaration& parameter = *parameters_.front();
    const std::string current = text_in(profile);
    if (parameter.kind == Kind::Flag) {
        return {config::parse_flag(current) ? "false" : "true"};
    }
    config::Names values;
    const auto add = [&](const std::string& value) {
        if (value != config::lowercase(current) && std::count(values.begin(), values.end(), value) == 0) {
            values.push_back(value);
        }
    };
    if (has_bounds(parameter)) {
        const double count = amount_of(parameter.kind, current);
        for (const double other : {count - 1, count + 1, count / 2, count * 2}) {
            add(fmt::format("{:.0f}", within_range(parameter, other)));
        }
    } else {
        const config::Names choices = config::split(parameter.range, '|');
        std::for_each(choices.begin(), choices.end(), add);
    }
    return values;
}

double Knob::size_in(const config::Profile& profile) const {
    double size = 0;
    for (const Declaration* parameter : parameters_) {
        size += amount_of(parameter->kind, value_of(*parameter, profile));
    }
    return size;
}

void Knob::resize(config::Profile& profile, double size) const {
    const double before = size_in(profile);
    for (const Declaration* parameter : parameters_) {
        const double share = before > 0 ? amount_of(parameter->kind, value_of(*parameter, profile)) / before
                                        : 1 / static_cast<double>(parameters_.size());
        const Quantity quantity = quantity_of(parameter->kind);
        profile.set(fmt::format("{}={:.{}f}{}", parameter->key(), within_range(*parameter, size * share),
                                quantity.decimals, quantity.unit));
    }
}

double Knob::probing_step(const config::Profile& profile) const {
    const Declaration& first = *parameters_.front();
    const double size = size_in(profile);
    const double step = std::max(size * spread() / 2, quantity_of(first.kind).least_step);
    // A ratio is probed downwards, where what it scales is more likely to become the bottleneck.
    const bool fits_above = first.kind != Kind::Ratio && within_range(first, size + step) == size + step;
    return fits_above || within_range(first, size - step) != size - step ? step : -step;
}

double Knob::spread() const {
    const Kind kind = parameters_.front()->kind;
    return kind == Kind::Ratio || kind == Kind::Frequency ? 0.1 : 0.5;
}

std::vector<Knob> usual_knobs(bool has_load) {
    std::vector<Knob> knobs;
    for (const char* name :
         {"link.rate", "pcie.generation", "hca.blueflame", "hca.read_window",
          "hca.transmit_latency+hca.receive_latency", "pcie.latency", "pcie.write_commit", "link.packet_gap",
          "pcie.efficiency", "hca.buffer_speed", "hca.process_segment", "hca.process_inline",
          "hca.scatter_list", "hca.atomic_execute", "hca.process_wqe", "driver.doorbell", "driver.poll_entry",
          "host.call_gap", "os.wakeup"}) {
        knobs.emplace_back(name);
    }
    if (has_load) {
        for (const char* name :
             {"hca.processing_units", "hca.send_context_cache", "hca.fetch_wqes", "pcie.combined_line",
              "hca.transmit_packet", "hca.receive_packet", "hca.send_quantum"}) {
            knobs.emplace_back(name);
        }
    }
    return knobs;
}

}  // namespace hcasim::calibrate
