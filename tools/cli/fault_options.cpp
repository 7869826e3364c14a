#include "tools/cli/fault_options.h"

#include <fmt/chrono.h>

#include <sys/random.h>

#include <algorithm>

#include "model/config/text.h"
#include "model/config/units.h"
#include "tools/common/quoting.h"

namespace hcasim::cli {
namespace {

// KIND=VALUE, and then any number of ,KEY=VALUE.
class FaultSpec {
public:
    explicit FaultSpec(const std::string& text) {
        for (const std::string& part : config::split(text, ',')) {
            const std::size_t equals = std::min(part.find('='), part.size());
            const std::string key(config::trim(part.substr(0, equals)));
            if (!values_.emplace(key, config::trim(part.substr(std::min(equals + 1, part.size())))).second) {
                throw config::Error("'" + key + "' is given twice; each fault takes a --fault of its own");
            }
            kind_ = values_.size() == 1 ? key : kind_;
        }
    }

    const std::string& kind() const { return kind_; }

    // Refuses keys other than the kind and these.
    void allow(const config::Names& keys) const {
        for (const auto& [key, value] : values_) {
            if (key != kind_ && std::find(keys.begin(), keys.end(), key) == keys.end()) {
                throw config::Error(kind_ + " takes " +
                                    (keys.empty() ? "no keys" : config::join(keys, " and ")) + ", not '" +
                                    key + "'; each fault takes a --fault of its own");
            }
            if (value.empty()) {
                throw config::Error(fmt::format("'{0}' needs a value, as in {0}=VALUE", key));
            }
        }
    }

    template <typename Parse>
    auto get(const std::string& key, const Parse& parse) const -> std::optional<decltype(parse(key))> {
        if (values_.count(key) == 0) {
            return std::nullopt;
        }
        return parse(values_.at(key));
    }

    const std::string& value() const { return values_.at(kind_); }

private:
    std::string kind_;
    std::map<std::string, std::string> values_;
};

double parse_fault_rate(const std::string& text) {
    const double rate = config::parse_ratio(text);
    if (!(rate >= 0 && rate <= 1)) {
        throw config::Error("'" + text + "' is no share of the packets: give 0..1, or a percentage");
    }
    return rate;
}

Time parse_fault_duration(const std::string& text) {
    const Time duration = config::parse_duration(text);
    if (duration < Time{} || duration > std::chrono::hours(24)) {
        throw config::Error("'" + text + "' must be from zero to a day");
    }
    return duration;
}

std::uint64_t parse_packet_number(const std::string& text) {
    const std::int64_t number = config::parse_count(text);
    if (number < 1) {
        throw config::Error("packets count from 1, not from '" + text + "'");
    }
    return static_cast<std::uint64_t>(number);
}

Outage outage_starting(const std::string& moment) {
    Outage outage;
    const std::size_t unit = moment.find("packet");
    if (unit != std::string::npos && (moment.substr(unit) == "packets" || moment.substr(unit) == "packet")) {
        outage.after_packets = parse_packet_number(moment.substr(0, unit));
    } else {
        outage.at = parse_fault_duration(moment);
    }
    return outage;
}

void add_fault(FaultPlan& plan, const FaultSpec& spec, int nodes) {
    const auto node = [&] {
        return spec.get("node", [&](const std::string& text) { return parse_bounded(text, 0, nodes - 1); });
    };
    const std::string& kind = spec.kind();
    if (kind == "drop") {
        spec.allow({"node"});
        plan.packets.push_back({node(), parse_fault_rate(spec.value()), 0, std::nullopt});
    } else if (kind == "drop-nth") {
        spec.allow({"node"});
        plan.packets.push_back({node(), 1, parse_packet_number(spec.value()), std::nullopt});
    } else if (kind == "delay") {
        spec.allow({"rate", "node"});
        plan.packets.push_back(
            {node(), spec.get("rate", parse_fault_rate).value_or(1), 0, parse_fault_duration(spec.value())});
    } else if (kind == "port-down" || kind == "fatal") {
        spec.allow(kind == "fatal" ? config::Names{"node"} : config::Names{"for", "node"});
        Outage outage = outage_starting(spec.value());
        outage.kind = kind == "fatal" ? Outage::Kind::fatal : Outage::Kind::port_down;
        outage.node = node().value_or(0);
        outage.length = spec.get("for", parse_fault_duration).value_or(never);
        plan.outages.push_back(outage);
    } else if (kind == "jitter") {
        spec.allow({});
        plan.jitter = parse_fault_duration(spec.value());
    } else {
        throw config::Error(config::unknown_name(
            "fault", kind, {"drop", "drop-nth", "delay", "port-down", "fatal", "jitter"}));
    }
}

std::uint64_t parse_seed(const std::string& text) {
    if (std::uint32_t fresh = 0; text == "random" && getrandom(&fresh, sizeof fresh, 0) == sizeof fresh) {
        return fresh;
    }
    const std::int64_t seed = config::parse_count(text);
    if (seed < 0) {
        throw config::Error("'" + text + "' is negative");
    }
    return static_cast<std::uint64_t>(seed);
}

}  // namespace

FaultPlan fault_plan(const Arguments& arguments, int nodes) {
    FaultPlan plan;
    if (const auto seed = arguments.value("seed")) {
        plan.seed = reading("--seed", [&] { return parse_seed(*seed); });
    }
    for (const std::string& text : arguments.values("fault")) {
        reading("--fault " + text, [&] { add_fault(plan, FaultSpec(text), nodes); });
    }
    return plan;
}

std::string repeating_command(const Arguments& arguments, std::uint64_t seed, std::time_t date) {
    Words words = arguments.restate({"seed", "date"});
    if (arguments.has("date")) {
        words.insert(words.begin() + 2, {"--date", fmt::format("{:%FT%T}", fmt::gmtime(date))});
    }
    words.insert(words.begin() + 2, {"--seed", std::to_string(seed)});
    return shell_line(words);
}

}  // namespace hcasim::cli
