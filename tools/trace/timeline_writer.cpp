#include "tools/trace/timeline_writer.h"

#include <algorithm>
#include <utility>

#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t followed_requests = 32768;

// Viewers take these for Linux's ids: 0 is special, and no thread may share a number with another process.
constexpr int first_node_process = 1;
constexpr int switch_process = 99999;
constexpr int first_thread = 100000;

constexpr std::string_view timeline_closing = "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"complete\":";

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
    : file_("trace", path, std::string(timeline_closing) + "false}}\n"), requests_(followed_requests) {
    pending_.raw("{\"traceEvents\":[\n");
    pending_.raw(R"({"ph":"M","pid":1,"tid":0,"name":"hcasim_trace","args":{"format":)")
        .integer(timeline_format);
    pending_.raw(R"(,"hcasim_version":)").string(run.hcasim_version).raw(R"(,"command_line":[)");
    for (const std::string& word : run.command_line) {
        pending_.raw(&word == run.command_line.data() ? "" : ",").string(word);
    }
    pending_.raw(R"(],"nodes":)").integer(run.nodes).raw(R"(,"adapters":)").integer(run.adapters);
    pending_.raw(R"(,"partial":)").raw(run.partial ? "true" : "false").raw(R"(,"parameters":{)");
    std::string_view separator;
    for (const auto& [key, value] : run.parameters) {
        pending_.raw(std::exchange(separator, ",")).string(key).raw(":").string(value);
    }
    pending_.raw("}}}");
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
    if (pending_.view().size() >= TraceFile::batch_size) {
        flush();
    }
}

void TimelineWriter::finish(const RunEnd& end) {
    if (!file_.is_open()) {
        return;
    }
    flush();
    pending_.raw(timeline_closing).raw(end.complete ? "true" : "false");
    file_.close(pending_.raw(R"(,"end_ps":)").integer(end.time.count()).raw("}}\n").view());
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
    begin_declaration(resource, 0).raw(R"(,"name":"process_name","args":{"name":)").string(title).raw("}}");
    begin_declaration(resource, 0).raw(R"(,"name":"process_sort_index","args":{"sort_index":)");
    pending_.integer(process).raw("}}");
}

void TimelineWriter::write_track(int thread, const Resource& resource, int lane) {
    begin_declaration(resource, thread)
        .raw(R"(,"name":"thread_name","args":{"name":)")
        .string(track_title(resource, lane));
    pending_.raw(R"(,"node":)").integer(resource.node).raw(R"(,"adapter":)").integer(resource.adapter);
    pending_.raw(R"(,"block":)").string(name_of(resource.block)).raw(R"(,"unit":)").integer(resource.unit);
    pending_.raw(R"(,"lane":)").integer(lane).raw("}}");
    begin_declaration(resource, thread).raw(R"(,"name":"thread_sort_index","args":{"sort_index":)");
    pending_.integer(track_rank(resource, lane)).raw("}}");
}

// Viewers count in whole nanoseconds, and an arrow can hold on only to a slice that has a width.
TimelineWriter::Anchor TimelineWriter::write_stay(const Probe& probe) {
    Anchor anchor;
    anchor.start_ns = whole_ns(probe.started);
    const std::int64_t end_ns = std::max(whole_ns(probe.ended), anchor.start_ns + 1);
    const int thread = place(probe.resource, anchor.start_ns, end_ns);

    const std::size_t start = pending_.raw(",\n{\"ph\":\"X\"").view().size();
    pending_.raw(R"(,"pid":)").integer(process_of(probe.resource)).raw(R"(,"tid":)").integer(thread);
    pending_.raw(R"(,"ts":)").thousandths(anchor.start_ns);
    anchor.size =
        static_cast<std::uint8_t>(pending_.view().copy(anchor.text.data(), anchor.text.size(), start));

    pending_.raw(R"(,"dur":)").thousandths(end_ns - anchor.start_ns);
    write_details(probe);
    return anchor;
}

void TimelineWriter::write_details(const Probe& probe) {
    pending_.raw(R"(,"cat":")").raw(name_of(probe.resource.block)).raw(R"(","name":)").string(probe.stage);
    pending_.raw(R"(,"args":{"queued_ps":)").integer(probe.queued.count());
    pending_.raw(R"(,"started_ps":)").integer(probe.started.count());
    pending_.raw(R"(,"ended_ps":)").integer(probe.ended.count());
    if (probe.request != RequestId::none) {
        append_name(pending_.raw(R"(,"request":")"), probe.request);
        pending_.raw("\"");
    }
    if (probe.cause != RequestId::none) {
        append_name(pending_.raw(R"(,"cause":")"), probe.cause);
        pending_.raw("\"");
    }
    if (probe.bytes != 0) {
        pending_.raw(R"(,"bytes":)").integer(probe.bytes);
    }
    if (probe.evidence.kind != Evidence::Kind::none) {
        pending_.raw(R"(,"evidence":")").raw(name_of(probe.evidence.kind));
        pending_.raw(R"(","data":)").hex(probe.evidence.data, probe.evidence.size);
    }
    pending_.raw("}}");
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
    pending_.raw(",\n{\"ph\":\"s\"")
        .raw({from.text.data(), from.size})
        .raw(R"(,"cat":"flow","name":")")
        .raw(name);
    pending_.raw(R"(","id":)").integer(arrow_count_).raw("}");
    pending_.raw(",\n{\"ph\":\"f\"")
        .raw({to.text.data(), to.size})
        .raw(R"(,"cat":"flow","name":")")
        .raw(name);
    pending_.raw(R"(","id":)").integer(arrow_count_).raw(R"(,"bp":"e"})");
}

JsonText& TimelineWriter::begin_declaration(const Resource& resource, int thread) {
    return pending_.raw(",\n{\"ph\":\"M\",\"pid\":")
        .integer(process_of(resource))
        .raw(R"(,"tid":)")
        .integer(thread);
}

void TimelineWriter::flush() {
    file_.append(pending_.view());
    pending_.clear();
}

}  // namespace hcasim::trace
