#include "tools/trace/timeline_event.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <unordered_set>

namespace hcasim::trace {
namespace {

constexpr std::size_t most_tracks = 1 << 21;
constexpr std::size_t most_stages = 4096;
constexpr std::size_t longest_stage = 64;
constexpr std::size_t most_origins = 1 << 18;
constexpr std::size_t longest_text = 512;

// Probes point to these for as long as the process lives.
template <typename Subject>
const Subject* lasting(Subject subject) {
    static std::deque<Subject> kept;
    if (kept.size() >= most_origins) {
        throw BadTimeline("it declares too many threads or sites");
    }
    return &kept.emplace_back(std::move(subject));
}

const std::string* lasting_label(const std::string& name) {
    static std::unordered_set<std::string> labels;
    if (labels.size() >= most_origins) {
        throw BadTimeline("its spans have too many names");
    }
    return &*labels.insert(name.substr(0, longest_text)).first;
}

template <typename Subject>
const Subject* declared_as(const std::unordered_map<std::int64_t, const Subject*>& subjects,
                           const TimelineEvent& event, ArgKey key) {
    if (!event.has_number(key)) {
        return nullptr;
    }
    const auto found = subjects.find(event.bounded(key, INT32_MAX));
    if (found == subjects.end()) {
        throw BadTimeline(fmt::format("a slice's `{}` was not declared", name_of(key)));
    }
    return found->second;
}

std::uint64_t hex_number(const TimelineEvent& event, ArgKey key) {
    const std::string& text = event.text(key);
    std::uint64_t number = 0;
    if (text.rfind("0x", 0) != 0 ||
        std::from_chars(text.data() + 2, text.data() + text.size(), number, 16).ec != std::errc{}) {
        throw BadTimeline(fmt::format("an event's `{}` is not hexadecimal", name_of(key)));
    }
    return number;
}

// Stage names go into every output unquoted, so they must be plain words.
const char* lasting_stage(const std::string& name) {
    static std::unordered_set<std::string> stages;
    if (const auto known = stages.find(name); known != stages.end()) {
        return known->c_str();
    }
    if (name.empty() || name.size() > longest_stage || stages.size() >= most_stages ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
        throw BadTimeline("a slice's `name` is not that of a stage");
    }
    return stages.insert(name).first->c_str();
}

RequestId request_named(const std::string& name) {
    const std::optional<RequestId> request = name.empty() ? RequestId::none : parse_request(name);
    if (!request) {
        throw BadTimeline("a slice's `request` or `cause` is not of the form LID:QUEUE:NUMBER:SEQUENCE");
    }
    return *request;
}

int hex_digit(char digit) {
    if (digit >= '0' && digit <= '9') {
        return digit - '0';
    }
    if (digit >= 'a' && digit <= 'f') {
        return digit - 'a' + 10;
    }
    throw BadTimeline("a slice's `data` is not hexadecimal");
}

}  // namespace

std::optional<ArgKey> parse_arg_key(std::string_view name) {
    const auto* found = std::find(arg_names.begin(), arg_names.end(), name);
    return found != arg_names.end() ? std::optional(static_cast<ArgKey>(found - arg_names.begin()))
                                    : std::nullopt;
}

// Keeps the strings' room, as millions of events pass through.
void TimelineEvent::clear() {
    name.clear();
    track = -1;
    numbers_.fill(-1);
    for (std::string& text : texts_) {
        text.clear();
    }
}

std::int64_t TimelineEvent::bounded(ArgKey key, std::int64_t highest) const {
    const std::int64_t value = numbers_[static_cast<std::size_t>(key)];
    if (value < 0 || value > highest) {
        throw BadTimeline(fmt::format("an event's `{}` is missing or out of range", name_of(key)));
    }
    return value;
}

void settle_description(RunDescription& run, std::int64_t format, std::int64_t nodes, std::int64_t adapters) {
    constexpr std::int64_t most_nodes = 1023;
    constexpr std::int64_t most_adapters = 16;
    if (format != timeline_format) {
        throw BadTimeline(
            fmt::format("it has format {}, and this version reads format {}", format, timeline_format));
    }
    run.nodes = static_cast<int>(std::clamp<std::int64_t>(nodes, 0, most_nodes));
    run.adapters = static_cast<int>(std::clamp<std::int64_t>(adapters, 1, most_adapters));
}

void EventDecoder::declare(const TimelineEvent& event) {
    const auto count = [&](ArgKey key) { return static_cast<int>(event.bounded(key, INT32_MAX)); };
    const auto text = [&](ArgKey key) { return event.text(key).substr(0, longest_text); };
    if (event.name == "thread_name") {
        declare_track(event);
    } else if (event.name == "hcasim_thread") {
        threads_[count(ArgKey::id)] = lasting(ProgramThread{count(ArgKey::node), count(ArgKey::process),
                                                            count(ArgKey::number), text(ArgKey::name)});
    } else if (event.name == "hcasim_site") {
        sites_[count(ArgKey::id)] =
            lasting(CodeSite{text(ArgKey::object), hex_number(event, ArgKey::address), text(ArgKey::function),
                             text(ArgKey::file), count(ArgKey::line)});
    }
}

void EventDecoder::declare_track(const TimelineEvent& event) {
    if (tracks_.size() >= most_tracks) {
        throw BadTimeline("it declares too many tracks");
    }
    if (event.track < 0) {
        throw BadTimeline("an event's `tid` is missing or out of range");
    }
    std::optional<Resource>& resource = tracks_[event.track];
    if (const std::optional<Block> block = parse_block(event.text(ArgKey::block))) {
        resource = {static_cast<std::uint16_t>(event.bounded(ArgKey::node, UINT16_MAX)),
                    static_cast<std::uint8_t>(event.bounded(ArgKey::adapter, UINT8_MAX)), *block,
                    static_cast<std::uint16_t>(event.bounded(ArgKey::unit, UINT16_MAX))};
    }
}

std::optional<Probe> EventDecoder::decode_stay(const TimelineEvent& event) {
    const auto track = tracks_.find(event.track);
    if (track == tracks_.end()) {
        throw BadTimeline("a slice is on a track that was not declared");
    }
    const std::optional<Resource>& resource = track->second;
    if (!resource) {
        return std::nullopt;
    }
    const auto time = [&](ArgKey key) { return Time{event.bounded(key, never.count())}; };
    Probe probe{stage::sample,
                *resource,
                request_named(event.text(ArgKey::request)),
                request_named(event.text(ArgKey::cause)),
                time(ArgKey::queued_ps),
                time(ArgKey::started_ps),
                time(ArgKey::ended_ps),
                static_cast<std::uint32_t>(
                    event.has_number(ArgKey::bytes) ? event.bounded(ArgKey::bytes, UINT32_MAX) : 0),
                decode_evidence(event),
                decode_origin(event)};
    if (resource->block == Block::span) {
        probe.stage = stage::span;
        probe.origin.label = lasting_label(event.name);
    } else if (resource->block != Block::sample) {
        probe.stage = lasting_stage(event.name);
    }
    return probe;
}

ProgramOrigin EventDecoder::decode_origin(const TimelineEvent& event) const {
    ProgramOrigin origin{declared_as(threads_, event, ArgKey::thread), 0,
                         declared_as(sites_, event, ArgKey::site)};
    if (origin.thread != nullptr) {
        origin.core = static_cast<int>(event.bounded(ArgKey::core, UINT16_MAX));
    }
    if (!event.text(ArgKey::wr_id).empty()) {
        origin.wr_id = hex_number(event, ArgKey::wr_id);
    }
    return origin;
}

Evidence EventDecoder::decode_evidence(const TimelineEvent& event) {
    const std::string& name = event.text(ArgKey::evidence);
    const std::optional<Evidence::Kind> kind = name.empty() ? std::nullopt : parse_evidence_kind(name);
    if (!kind) {
        return {};
    }
    const std::string& data = event.text(ArgKey::data);
    evidence_.resize((data.size() + 1) / 2);
    for (std::size_t index = 0; index < evidence_.size(); ++index) {
        evidence_[index] =
            static_cast<std::uint8_t>(hex_digit(data[2 * index]) << 4 | hex_digit(data[2 * index + 1]));
    }
    return {*kind, evidence_.data(), evidence_.size()};
}

}  // namespace hcasim::trace
