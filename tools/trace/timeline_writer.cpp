#include "tools/trace/timeline_writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <optional>
#include <utility>

#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t followed_requests = 32768;

// Viewers take these for Linux's ids: 0 is special, and no thread may share a number with another process.
constexpr int first_node_process = 1;
constexpr int switch_process = 99999;
constexpr int first_thread = 100000;

// Each event is a document of its own to RapidJSON, so that it can have a line to itself inside this frame.
constexpr std::string_view timeline_opening = "{\"traceEvents\":[\n";

std::string timeline_closing(bool complete, std::optional<Time> end) {
    rapidjson::StringBuffer other_data;
    rapidjson::Writer<rapidjson::StringBuffer> json(other_data);
    json.StartObject();
    write_member(json, "complete", complete);
    if (end) {
        write_member(json, "end_ps", end->count());
    }
    json.EndObject();
    return fmt::format("\n],\"displayTimeUnit\":\"ns\",\"otherData\":{}}}\n", other_data.GetString());
}

std::int64_t whole_ns(Time time) {
    return std::chrono::round<std::chrono::nanoseconds>(time).count();
}

int process_of(const Resource& resource) {
    return resource.block == Block::fabric_switch ? switch_process : first_node_process + resource.node;
}

std::string track_title(const Resource& resource, int lane) {
    std::string title = resource.adapter == 0 ? "" : "mlx4_" + std::to_string(resource.adapter) + " ";
    title += name_of(resource.block);
    if (resource.unit != 0 || resource.block == Block::cpu || resource.block == Block::processing_unit ||
        resource.block == Block::fabric_switch) {
        title += " " + std::to_string(resource.unit);
    }
    return lane == 0 ? title : title + " +" + std::to_string(lane);
}

// Blocks stand in the order in which a send meets them, and each one's lanes together.
std::int64_t track_rank(const Resource& resource, int lane) {
    constexpr int blocks = 32;
    constexpr int units = 256;
    const std::int64_t block = resource.adapter * blocks + static_cast<int>(resource.block);
    return (block * units + resource.unit) * static_cast<std::int64_t>(Tracks::max_lanes) + lane;
}

}  // namespace

TimelineWriter::TimelineWriter(const std::string& path, const RunDescription& run)
    : file_("trace", path, timeline_closing(false, std::nullopt)),
      before_event_(timeline_opening),
      requests_(followed_requests) {
    begin_declaration({}, 0, "hcasim_trace");
    write_member(json_, "format", timeline_format);
    write_member(json_, "hcasim_version", run.hcasim_version);
    json_.Key("command_line");
    json_.StartArray();
    for (const std::string& word : run.command_line) {
        write_json(json_, word);
    }
    json_.EndArray();
    write_member(json_, "nodes", run.nodes);
    write_member(json_, "adapters", run.adapters);
    write_member(json_, "partial", run.partial);
    json_.Key("parameters");
    json_.StartObject();
    for (const auto& [key, value] : run.parameters) {
        write_json(json_, key);
        write_json(json_, value);
    }
    json_.EndObject();
    end_args();
    flush();
}

void TimelineWriter::record(const Probe& probe) {
    if (!file_.is_open()) {
        return;
    }
    const Anchor anchor = write_stay(probe);
    if (probe.request != RequestId::none) {
        follow_request(anchor, probe);
    }
    if (pending_.GetSize() >= TraceFile::batch_size) {
        flush();
    }
}

void TimelineWriter::finish(const RunEnd& end) {
    if (!file_.is_open()) {
        return;
    }
    flush();
    file_.close(timeline_closing(end.complete, end.time));
}

// Returns the thread that stands for the track.
int TimelineWriter::place(const Resource& resource, std::int64_t start_ns, std::int64_t end_ns) {
    const Tracks::Placement placement = tracks_.place(resource, start_ns, end_ns);
    if (placement.is_new) {
        if (processes_.insert(process_of(resource)).second) {
            write_process(resource);
        }
        write_track(first_thread + placement.track, resource, placement.lane);
    }
    return first_thread + placement.track;
}

void TimelineWriter::write_process(const Resource& resource) {
    const int process = process_of(resource);
    const std::string title = process == switch_process ? "switch" : "node " + std::to_string(resource.node);
    begin_declaration(resource, 0, "process_name");
    write_word("name", title);
    end_args();
    begin_declaration(resource, 0, "process_sort_index");
    write_member(json_, "sort_index", process);
    end_args();
}

void TimelineWriter::write_track(int thread, const Resource& resource, int lane) {
    begin_declaration(resource, thread, "thread_name");
    write_word("name", track_title(resource, lane));
    write_member(json_, "node", resource.node);
    write_member(json_, "adapter", resource.adapter);
    write_word("block", name_of(resource.block));
    write_member(json_, "unit", resource.unit);
    write_member(json_, "lane", lane);
    end_args();
    begin_declaration(resource, thread, "thread_sort_index");
    write_member(json_, "sort_index", track_rank(resource, lane));
    end_args();
}

// Viewers count in whole nanoseconds, and an arrow can hold on only to a slice that has a width.
TimelineWriter::Anchor TimelineWriter::write_stay(const Probe& probe) {
    const std::int64_t start_ns = whole_ns(probe.started);
    const std::int64_t end_ns = std::max(whole_ns(probe.ended), start_ns + 1);
    const Anchor anchor{process_of(probe.resource), place(probe.resource, start_ns, end_ns), start_ns};

    begin_event("X", anchor.process, anchor.thread);
    write_microseconds("ts", start_ns);
    write_microseconds("dur", end_ns - start_ns);
    write_word("cat", name_of(probe.resource.block));
    write_word("name", probe.stage);
    json_.Key("args");
    json_.StartObject();
    write_details(probe);
    end_args();
    return anchor;
}

void TimelineWriter::write_details(const Probe& probe) {
    write_member(json_, "queued_ps", probe.queued.count());
    write_member(json_, "started_ps", probe.started.count());
    write_member(json_, "ended_ps", probe.ended.count());
    if (probe.request != RequestId::none) {
        write_word("request", name_of(probe.request));
    }
    if (probe.cause != RequestId::none) {
        write_word("cause", name_of(probe.cause));
    }
    if (probe.bytes != 0) {
        write_member(json_, "bytes", probe.bytes);
    }
    if (const Evidence& evidence = probe.evidence; evidence.kind != Evidence::Kind::none) {
        std::string digits(2 * evidence.size, '0');
        boost::algorithm::hex_lower(evidence.data, evidence.data + evidence.size, digits.data());
        write_word("evidence", name_of(evidence.kind));
        write_word("data", digits);
    }
}

void TimelineWriter::follow_request(const Anchor& anchor, const Probe& probe) {
    Progress progress{anchor};
    if (const Progress* const known = requests_.find(probe.request)) {
        write_arrow("request", known->latest, anchor);
        progress = {known->latest.start_ns > anchor.start_ns ? known->latest : anchor, known->cause};
    }
    if (probe.cause != RequestId::none && probe.cause != progress.cause) {
        progress.cause = probe.cause;
        if (const Progress* const cause = requests_.find(probe.cause)) {
            write_arrow("cause", cause->latest, anchor);
        }
    }
    requests_.store(probe.request, progress);
}

// Each arrow is a flow of its own: a longer flow would have to be written in order of time, and probes are
// not.
void TimelineWriter::write_arrow(std::string_view name, const Anchor& one, const Anchor& other) {
    const bool forwards = one.start_ns <= other.start_ns;
    const Anchor& from = forwards ? one : other;
    const Anchor& to = forwards ? other : one;
    ++arrow_count_;
    const auto begin_end = [&](std::string_view phase, const Anchor& anchor) {
        begin_event(phase, anchor.process, anchor.thread);
        write_microseconds("ts", anchor.start_ns);
        write_word("cat", "flow");
        write_word("name", name);
        write_member(json_, "id", arrow_count_);
    };
    begin_end("s", from);
    json_.EndObject();
    begin_end("f", to);
    write_word("bp", "e");
    json_.EndObject();
}

void TimelineWriter::begin_event(std::string_view phase, int process, int thread) {
    const std::string_view frame = std::exchange(before_event_, ",\n");
    frame.copy(pending_.Push(frame.size()), frame.size());
    json_.Reset(pending_);
    json_.StartObject();
    write_word("ph", phase);
    write_member(json_, "pid", process);
    write_member(json_, "tid", thread);
}

void TimelineWriter::begin_declaration(const Resource& resource, int thread, std::string_view name) {
    begin_event("M", process_of(resource), thread);
    write_word("name", name);
    json_.Key("args");
    json_.StartObject();
}

void TimelineWriter::end_args() {
    json_.EndObject();
    json_.EndObject();
}

void TimelineWriter::write_word(std::string_view key, std::string_view word) {
    json_.Key(key.data(), key.size());
    json_.String(word.data(), word.size());
}

// With exactly three decimals, which a double would not keep in a long run.
void TimelineWriter::write_microseconds(std::string_view key, std::int64_t ns) {
    std::array<char, 32> digits{};
    const char* end = fmt::format_to(digits.data(), FMT_COMPILE("{}.{:03}"), ns / 1000, ns % 1000);
    json_.Key(key.data(), key.size());
    json_.RawValue(digits.data(), end - digits.data(), rapidjson::kNumberType);
}

void TimelineWriter::flush() {
    file_.append({pending_.GetString(), pending_.GetSize()});
    pending_.Clear();
}

}  // namespace hcasim::trace
