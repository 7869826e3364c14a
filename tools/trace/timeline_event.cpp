#include "tools/trace/timeline_event.h"

#include <algorithm>
#include <unordered_set>

#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t most_tracks = 1 << 21;
constexpr std::size_t most_stages = 4096;
constexpr std::size_t longest_stage = 64;

std::int64_t in_range(std::int64_t value, std::int64_t highest, const char* member) {
    if (value < 0 || value > highest) {
        throw BadTimeline(std::string("an event's `") + member + "` is missing or out of range");
    }
    return value;
}

// Stage names go into every output unquoted, so they must be plain words.
const char* lasting_stage(const std::string& name) {
    static std::unordered_set<std::string> stages;
    if (const auto known = stages.find(name); known != stages.end()) {
        return known->c_str();
    }
    if (name.empty() || name.size() > longest_stage || stages.size() >= most_stages ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos) {
        throw BadTimeline("a stay's `name` is not that of a stage");
    }
    return stages.insert(name).first->c_str();
}

RequestId request_named(const std::string& name) {
    const std::optional<RequestId> request = name.empty() ? RequestId::none : parse_request(name);
    if (!request) {
        throw BadTimeline("a stay's `request` or `cause` is not of the form LID:QUEUE:NUMBER:SEQUENCE");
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
    throw BadTimeline("a stay's `data` is not hexadecimal");
}

}  // namespace

// Keeps the strings' room, as millions of events pass through.
void TimelineEvent::clear() {
    for (std::string* text : {&phase, &name, &block, &request, &cause, &evidence, &data}) {
        text->clear();
    }
    track = queued = started = ended = node = adapter = unit = format = -1;
    bytes = 0;
}

void EventDecoder::declare_track(const TimelineEvent& event) {
    if (tracks_.size() >= most_tracks) {
        throw BadTimeline("it declares too many tracks");
    }
    std::optional<Resource>& resource = tracks_[in_range(event.track, INT32_MAX, "tid")];
    if (const std::optional<Block> block = parse_block(event.block)) {
        resource = {static_cast<std::uint16_t>(in_range(event.node, UINT16_MAX, "node")),
                    static_cast<std::uint8_t>(in_range(event.adapter, UINT8_MAX, "adapter")), *block,
                    static_cast<std::uint16_t>(in_range(event.unit, UINT16_MAX, "unit"))};
    }
}

std::optional<Probe> EventDecoder::decode_stay(const TimelineEvent& event) {
    const auto track = tracks_.find(event.track);
    if (track == tracks_.end()) {
        throw BadTimeline("a stay is on a track that was not declared");
    }
    const std::optional<Resource>& resource = track->second;
    if (!resource) {
        return std::nullopt;
    }
    return Probe{lasting_stage(event.name),
                 *resource,
                 request_named(event.request),
                 request_named(event.cause),
                 Time{in_range(event.queued, never.count(), "queued_ps")},
                 Time{in_range(event.started, never.count(), "started_ps")},
                 Time{in_range(event.ended, never.count(), "ended_ps")},
                 static_cast<std::uint32_t>(in_range(event.bytes, UINT32_MAX, "bytes")),
                 decode_evidence(event)};
}

Evidence EventDecoder::decode_evidence(const TimelineEvent& event) {
    const std::optional<Evidence::Kind> kind =
        event.evidence.empty() ? std::nullopt : parse_evidence_kind(event.evidence);
    if (!kind) {
        return {};
    }
    evidence_.resize((event.data.size() + 1) / 2);
    for (std::size_t index = 0; index < evidence_.size(); ++index) {
        evidence_[index] = static_cast<std::uint8_t>(hex_digit(event.data[2 * index]) << 4 |
                                                     hex_digit(event.data[2 * index + 1]));
    }
    return {*kind, evidence_.data(), evidence_.size()};
}

}  // namespace hcasim::trace
