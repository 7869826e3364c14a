// Streams probes to a file as Chrome trace JSON, in bounded memory. docs/trace.md describes the format.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>

#include "tools/trace/json_text.h"
#include "tools/trace/output.h"
#include "tools/trace/recent_requests.h"
#include "tools/trace/trace_file.h"
#include "tools/trace/tracks.h"

namespace hcasim::trace {

inline constexpr int timeline_format = 1;

class TimelineWriter : public Output {
public:
    TimelineWriter(const std::string& path, const RunDescription& run);

    void record(const Probe& probe) override;
    void finish(const RunEnd& end) override;

private:
    // The members of an event that say where it is drawn: `pid`, `tid` and `ts`. A stay and the ends of its
    // arrows share them, so they are formatted once.
    struct Anchor {
        std::array<char, 63> text{};
        std::uint8_t size = 0;
        std::int64_t start_ns = 0;
    };

    struct Progress {
        Anchor latest;
        RequestId cause = RequestId::none;
    };

    int place(const Resource& resource, std::int64_t start_ns, std::int64_t end_ns);
    void write_process(const Resource& resource);
    void write_track(int thread, const Resource& resource, int lane);
    Anchor write_stay(const Probe& probe);
    void write_details(const Probe& probe);
    void follow_request(const Anchor& anchor, const Probe& probe);
    void write_arrow(std::string_view name, const Anchor& one, const Anchor& other);
    JsonText& begin_declaration(const Resource& resource, int thread);
    void flush();

    TraceFile file_;
    JsonText pending_;
    Tracks tracks_;
    std::set<int> processes_;
    RecentRequests<Progress> requests_;
    std::int64_t arrow_count_ = 0;
};

}  // namespace hcasim::trace
