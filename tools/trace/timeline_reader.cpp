#include "tools/trace/timeline_reader.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>
#include <rapidjson/filereadstream.h>
#include <rapidjson/reader.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <system_error>

#include "tools/common/quoting.h"
#include "tools/trace/perfetto/reader.h"
#include "tools/trace/timeline_event.h"
#include "tools/trace/trace_file.h"

namespace hcasim::trace {
namespace {

constexpr std::int64_t events_between_reports = 65536;
// A write that a kill tears may leave some of the closing text that it was replacing.
constexpr off_t longest_closing = 64;

// A trace may have any length, but none of its events. The names of the public members are RapidJSON's.
class EventStream : public rapidjson::FileReadStream {
public:
    using FileReadStream::FileReadStream;

    void begin_event() { room_ = largest_event_mib << 20; }
    Ch Take() {
        if (--room_ == 0) {
            throw BadTimeline(
                fmt::format("it goes on for {} MiB without the end of an event", largest_event_mib));
        }
        return FileReadStream::Take();
    }

private:
    // The first holds the run's command line.
    static constexpr std::size_t largest_event_mib = 8;

    std::size_t room_ = largest_event_mib << 20;
};

// Follows {"traceEvents":[{"args":{"command_line":[...]}}],"otherData":{...}} by its depth of nesting. The
// names of the public functions are RapidJSON's.
class TimelineHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TimelineHandler> {
public:
    TimelineHandler(const Playback& playback, EventStream& stream, std::function<void()> report)
        : playback_(playback), stream_(stream), report_(std::move(report)) {}

    bool has_begun() const { return sink_ != nullptr; }
    const RunEnd& end() const { return end_; }

    bool StartObject() { return descend(); }
    bool StartArray() { return descend(); }
    bool EndArray(rapidjson::SizeType /*count*/) {
        --depth_;
        return true;
    }
    bool EndObject(rapidjson::SizeType /*count*/) {
        if (depth_-- == in_event && in_events_) {
            take_event();
        }
        return true;
    }

    bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        keys_[depth_].assign(text, size);
        in_events_ = depth_ == in_document ? key() == "traceEvents" : in_events_;
        return true;
    }

    bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
        if (std::string* member = text_member()) {
            member->assign(text, size);
        }
        return true;
    }

    bool Int(int value) { return Int64(value); }
    bool Uint(unsigned value) { return Int64(value); }
    bool Uint64(std::uint64_t value) { return Int64(static_cast<std::int64_t>(value)); }
    bool Int64(std::int64_t value) {
        if (std::int64_t* member = number_member()) {
            *member = value;
        } else if (is_in_other_data("end_ps")) {
            end_.time = std::clamp(Time{value}, Time{}, never);
        }
        return true;
    }

    bool Bool(bool value) {
        if (is_in_other_data("complete")) {
            end_.complete = value;
        } else if (depth_ == in_args && key() == "partial") {
            run_.partial = value;
        }
        return true;
    }

private:
    enum Depth : std::size_t { in_document = 1, in_section, in_event, in_args, in_argument, too_deep = 32 };

    std::string_view key() const { return keys_[depth_]; }
    bool is_in_other_data(std::string_view name) const {
        return depth_ == in_section && keys_[in_document] == "otherData" && key() == name;
    }

    // The parser recurses, so depth must be bounded.
    bool descend() {
        if (++depth_ == too_deep) {
            throw BadTimeline("it is nested too deeply");
        }
        keys_[depth_].clear();
        return true;
    }

    template <typename Type, std::size_t count>
    Type* named(const std::pair<std::string_view, Type*> (&members)[count]) const {
        for (const auto& [name, member] : members) {
            if (name == key()) {
                return member;
            }
        }
        return nullptr;
    }

    std::string* text_member() {
        if (depth_ == in_event) {
            return named<std::string>({{"ph", &phase_}, {"name", &event_.name}});
        }
        if (depth_ == in_args) {
            const std::optional<ArgKey> arg = parse_arg_key(key());
            return arg ? &event_.text(*arg) : named<std::string>({{"hcasim_version", &run_.hcasim_version}});
        }
        if (depth_ != in_argument || !in_events_ || has_begun()) {
            return nullptr;
        }
        if (keys_[in_args] == "command_line") {
            return &run_.command_line.emplace_back();
        }
        return keys_[in_args] == "parameters" ? &run_.parameters[keys_[depth_]] : nullptr;
    }

    std::int64_t* number_member() {
        if (depth_ != in_args) {
            return depth_ == in_event && key() == "tid" ? &event_.track : nullptr;
        }
        const std::optional<ArgKey> arg = parse_arg_key(key());
        return arg ? &event_.number(*arg)
                   : named<std::int64_t>(
                         {{"format", &format_}, {"nodes", &nodes_}, {"adapters", &adapters_}});
    }

    void take_event() {
        if (!has_begun()) {
            begin();
        } else if (phase_ == "X") {
            if (const std::optional<Probe> probe = decoder_.decode_stay(event_)) {
                end_.time = std::max(end_.time, probe->ended);
                sink_->record(*probe);
            }
        } else if (phase_ == "M") {
            decoder_.declare(event_);
        }
        phase_.clear();
        event_.clear();
        stream_.begin_event();
        if (++events_ % events_between_reports == 0) {
            report_();
        }
    }

    void begin() {
        if (event_.name != "hcasim_trace") {
            throw BadTimeline("its first event is not `hcasim_trace`");
        }
        settle_description(run_, format_, nodes_, adapters_);
        sink_ = &playback_.begin(run_);
    }

    const Playback& playback_;
    EventStream& stream_;
    std::function<void()> report_;
    std::size_t depth_ = 0;
    std::array<std::string, too_deep> keys_;
    bool in_events_ = false;
    std::int64_t events_ = 0;
    std::string phase_;
    TimelineEvent event_;
    EventDecoder decoder_;
    std::int64_t format_ = -1;
    std::int64_t nodes_ = 0;
    std::int64_t adapters_ = 1;
    RunDescription run_;
    RunEnd end_{Time{}, false};
    ProbeSink* sink_ = nullptr;
};

}  // namespace

RunEnd read_timeline(const std::string& path, const Playback& playback) {
    const std::string name = printable(path);
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
    struct stat status = {};
    if (!file || fstat(fileno(file.get()), &status) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot read " + name);
    }
    if (take_pftrace_signature(*file)) {
        return read_pftrace(*file, name, status.st_size, playback);
    }
    std::vector<char> buffer(TraceFile::batch_size);
    EventStream stream(file.get(), buffer.data(), buffer.size());
    TimelineHandler handler(playback, stream, [&] {
        if (playback.progress && status.st_size > 0) {
            playback.progress(static_cast<double>(stream.Tell()) / static_cast<double>(status.st_size));
        }
    });

    std::string fault;
    bool is_cut_short = false;
    try {
        if (const rapidjson::ParseResult parsed = rapidjson::Reader().Parse(stream, handler);
            parsed.IsError()) {
            is_cut_short = stream.Peek() == '\0' && std::feof(file.get()) != 0;
            fault = handler.has_begun() ? rapidjson::GetParseError_En(parsed.Code())
                                        : "it is not JSON, and does not begin as a .pftrace of hcasim's does";
        }
    } catch (const BadTimeline& bad) {
        fault = bad.what();
    }
    if (std::ferror(file.get()) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot read " + name);
    }
    if (!handler.has_begun()) {
        if (is_cut_short) {
            fault = stream.Tell() == 0 ? "it holds no text" : "it ends before its first event does";
        }
        throw std::runtime_error(fmt::format("{} is not a trace that hcasim's --trace wrote: {}", name,
                                             fault.empty() ? "it has no `traceEvents`" : fault));
    }
    const auto unread = status.st_size - static_cast<off_t>(stream.Tell());
    if (is_cut_short || (!fault.empty() && unread >= 0 && unread < longest_closing)) {
        throw TruncatedTimeline(fmt::format("{} is cut short after {} bytes", name, stream.Tell()));
    }
    if (!fault.empty()) {
        throw std::runtime_error(fmt::format("{} is damaged near byte {}: {}", name, stream.Tell(), fault));
    }
    return handler.end();
}

}  // namespace hcasim::trace
