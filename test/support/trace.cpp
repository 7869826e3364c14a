#include "test/support/trace.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

namespace hcasim::test {
namespace {

using Json = nlohmann::json;

std::int64_t ns_of(const Json& microseconds) {
    return std::llround(microseconds.get<double>() * 1000);
}

class TraceLoader {
public:
    Trace load(const Json& document) {
        trace_.complete = document.at("otherData").at("complete");
        trace_.end = Time{document.at("otherData").value("end_ps", std::int64_t{0})};
        for (const Json& event : document.at("traceEvents")) {
            const std::string phase = event.at("ph");
            if (phase == "M") {
                add_metadata(event);
            } else if (phase == "X") {
                add_stay(event);
            } else if (phase == "s") {
                arrow_starts_[event.at("id")] = stay_under(event);
            } else if (phase == "f") {
                trace_.arrows.push_back(
                    {event.at("name"), arrow_starts_.at(event.at("id")), stay_under(event)});
            }
        }
        return std::move(trace_);
    }

private:
    void add_metadata(const Json& event) {
        const Json& args = event.at("args");
        const std::string name = event.at("name");
        if (name == "hcasim_trace") {
            trace_.format = args.at("format");
            args.at("command_line").get_to(trace_.command_line);
        } else if (name == "thread_name") {
            TraceEvent& track = tracks_[event.at("tid")];
            track.track = event.at("tid");
            track.block = args.at("block");
            track.node = args.at("node");
            track.adapter = args.at("adapter");
            track.unit = args.at("unit");
            track.lane = args.at("lane");
        }
    }

    void add_stay(const Json& event) {
        const Json& args = event.at("args");
        TraceEvent stay = tracks_.at(event.at("tid"));
        stay.stage = event.at("name");
        stay.request = args.value("request", "");
        stay.cause = args.value("cause", "");
        stay.queued = Time{args.at("queued_ps").get<std::int64_t>()};
        stay.started = Time{args.at("started_ps").get<std::int64_t>()};
        stay.ended = Time{args.at("ended_ps").get<std::int64_t>()};
        stay.bytes = args.value("bytes", 0U);
        stay.evidence = args.value("evidence", "");
        stay.data = args.value("data", "");
        stay.drawn_from_ns = ns_of(event.at("ts"));
        stay.drawn_to_ns = stay.drawn_from_ns + ns_of(event.at("dur"));
        stays_[{stay.track, stay.drawn_from_ns}] = trace_.events.size();
        trace_.events.push_back(std::move(stay));
    }

    std::size_t stay_under(const Json& event) const {
        return stays_.at({event.at("tid").get<int>(), ns_of(event.at("ts"))});
    }

    Trace trace_;
    std::map<int, TraceEvent> tracks_;
    std::map<std::pair<int, std::int64_t>, std::size_t> stays_;
    std::map<std::int64_t, std::size_t> arrow_starts_;
};

using TextField = std::string TraceEvent::*;

std::vector<TraceEvent> events_with(const Trace& trace, TextField field, const std::string& value) {
    std::vector<TraceEvent> found;
    std::copy_if(trace.events.begin(), trace.events.end(), std::back_inserter(found),
                 [&](const TraceEvent& event) { return event.*field == value; });
    std::stable_sort(found.begin(), found.end(),
                     [](const TraceEvent& a, const TraceEvent& b) { return a.started < b.started; });
    return found;
}

}  // namespace

std::vector<TraceEvent> Trace::of_request(const std::string& request) const {
    return events_with(*this, &TraceEvent::request, request);
}

std::vector<TraceEvent> Trace::of_block(const std::string& block) const {
    return events_with(*this, &TraceEvent::block, block);
}

Trace load_trace(const std::string& path) {
    std::ifstream file(path);
    if (!file) {
        throw std::runtime_error("cannot read " + path);
    }
    return TraceLoader().load(Json::parse(file));
}

}  // namespace hcasim::test
