// Streams probes to a file as Chrome trace JSON, in bounded memory. docs/trace.md describes the format.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "tools/common/json.h"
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
    // Where a stay is drawn, and with it the ends of its arrows.
    struct Anchor {
        int process = 0;
        int thread = 0;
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
    void begin_event(std::string_view phase, int process, int thread);
    void begin_declaration(const Resource& resource, int thread, std::string_view name);
    void end_args();
    // For our own words, which need none of the care that users' text does.
    void write_word(std::string_view key, std::string_view word);
    void write_microseconds(std::string_view key, std::int64_t ns);
    void flush();

    TraceFile file_;
    rapidjson::StringBuffer pending_;
    rapidjson::Writer<rapidjson::StringBuffer> json_;
    std::string_view before_event_;
    Tracks tracks_;
    std::set<int> processes_;
    RecentRequests<Progress> requests_;
    std::int64_t arrow_count_ = 0;
};

}  // namespace hcasim::trace
