// What the two formats of a timeline share: how stays are drawn, and what their events hold.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "tools/trace/names.h"

namespace hcasim::trace {

inline constexpr int timeline_format = 1;

// The keys of an event's `args`. docs/trace.md describes them.
// clang-format off
#define HCASIM_TIMELINE_KEYS(KEY) \
    KEY(queued_ps) KEY(started_ps) KEY(ended_ps) KEY(request) KEY(cause) KEY(bytes) KEY(evidence) KEY(data) \
    KEY(thread) KEY(core) KEY(site) KEY(wr_id) KEY(by) KEY(at) \
    KEY(id) KEY(name) KEY(node) KEY(adapter) KEY(block) KEY(unit) KEY(lane) KEY(process) KEY(number) \
    KEY(object) KEY(address) KEY(function) KEY(file) KEY(line)
// clang-format on
#define HCASIM_ENUMERATOR(key) key,
#define HCASIM_SPELLING(key) #key,
enum class ArgKey { HCASIM_TIMELINE_KEYS(HCASIM_ENUMERATOR) count };
inline constexpr std::array<std::string_view, static_cast<std::size_t>(ArgKey::count)> arg_names = {
    HCASIM_TIMELINE_KEYS(HCASIM_SPELLING)};
#undef HCASIM_ENUMERATOR
#undef HCASIM_SPELLING
#undef HCASIM_TIMELINE_KEYS

constexpr std::string_view name_of(ArgKey key) {
    return arg_names[static_cast<std::size_t>(key)];
}

// Takes the `args` of the event that is being written.
class ArgSink {
public:
    virtual ~ArgSink() = default;

    // Declarations are events of their own. These two bracket one.
    virtual void begin_declaration(std::string_view name) = 0;
    virtual void end_declaration() = 0;

    virtual void put_number(ArgKey key, std::int64_t number) = 0;
    // For our own words, which need none of the care that users' text does.
    virtual void put_word(ArgKey key, std::string_view word) = 0;
    virtual void put_text(ArgKey key, std::string_view text) = 0;
};

// Writes what a stay holds. Threads and sites are declared once, and then go by their numbers.
class StayArgs {
public:
    // Call it before the stay's event begins.
    void declare_origin(const ProgramOrigin& origin, ArgSink& sink);
    void put_stay(const Probe& probe, ArgSink& sink);

private:
    struct Declared {
        std::int64_t id = 0;
        std::string title;
    };

    std::unordered_map<const void*, Declared> declared_;
    std::string digits_;
    // Stays of one request mostly come together.
    RequestId latest_request_ = RequestId::none;
    std::string latest_name_;
};

void put_track(const Resource& resource, int lane, ArgSink& sink);

// Viewers count in whole nanoseconds, and an arrow can hold on only to a slice that has a width.
struct DrawnSpan {
    explicit DrawnSpan(const Probe& probe);

    std::int64_t start_ns;
    std::int64_t end_ns;
};

// The stage; for a span its label, and for a sample its function.
std::string slice_title(const Probe& probe);
std::string track_title(const Probe& probe, const std::string& family);
// Blocks stand in the order in which a send meets them, and each one's lanes together.
std::int64_t track_rank(const Resource& resource, int lane);

// Each node is one, and so is the switch.
int process_of(const Resource& resource);
std::string process_title(const Resource& resource);

}  // namespace hcasim::trace
