#include "tools/trace/timeline_writer.h"

#include <fmt/compile.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t followed_requests = 32768;

// Viewers let no thread share a number with another process.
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

}  // namespace

TimelineWriter::TimelineWriter(const std::string& path, const RunDescription& run)
    : file_("trace", path, timeline_closing(false, std::nullopt)),
      family_(run.family()),
      before_event_(timeline_opening),
      requests_(followed_requests) {
    begin_metadata({}, 0, "hcasim_trace");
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
int TimelineWriter::place(const Probe& probe, const DrawnSpan& span) {
    const Tracks::Placement placement = tracks_.place(probe.resource, span.start_ns, span.end_ns);
    if (placement.is_new) {
        if (processes_.insert(process_of(probe.resource)).second) {
            write_process(probe.resource);
        }
        write_track(first_thread + placement.track, probe, placement.lane);
    }
    return first_thread + placement.track;
}

void TimelineWriter::write_process(const Resource& resource) {
    begin_metadata(resource, 0, "process_name");
    write_word("name", process_title(resource));
    end_args();
    begin_metadata(resource, 0, "process_sort_index");
    write_member(json_, "sort_index", process_of(resource));
    end_args();
}

void TimelineWriter::write_track(int thread, const Probe& probe, int lane) {
    begin_metadata(probe.resource, thread, "thread_name");
    put_text(ArgKey::name, track_title(probe, family_) + (lane == 0 ? "" : " +" + std::to_string(lane)));
    put_track(probe.resource, lane, *this);
    end_args();
    begin_metadata(probe.resource, thread, "thread_sort_index");
    write_member(json_, "sort_index", track_rank(probe.resource, lane));
    end_args();
}

TimelineWriter::Anchor TimelineWriter::write_stay(const Probe& probe) {
    const DrawnSpan span(probe);
    const Anchor anchor{process_of(probe.resource), place(probe, span), span.start_ns};
    args_.declare_origin(probe.origin, *this);

    begin_event("X", anchor.process, anchor.thread);
    write_microseconds("ts", span.start_ns);
    write_microseconds("dur", span.end_ns - span.start_ns);
    write_word("cat", name_of(probe.resource.block));
    if (is_of_program(probe.resource.block)) {
        put_text(ArgKey::name, slice_title(probe));
    } else {
        write_word("name", probe.stage);
    }
    json_.Key("args");
    json_.StartObject();
    args_.put_stay(probe, *this);
    end_args();
    return anchor;
}

void TimelineWriter::put_number(ArgKey key, std::int64_t number) {
    json_.Key(name_of(key).data(), name_of(key).size());
    json_.Int64(number);
}

void TimelineWriter::put_word(ArgKey key, std::string_view word) {
    write_word(name_of(key), word);
}

void TimelineWriter::put_text(ArgKey key, std::string_view text) {
    json_.Key(name_of(key).data(), name_of(key).size());
    write_json(json_, text);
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

void TimelineWriter::begin_metadata(const Resource& resource, int thread, std::string_view name) {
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
