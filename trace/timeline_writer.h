// Streams probes to a file as Chrome trace JSON, in bounded memory. docs/trace.md describes the format.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "trace/json_text.h"
#include "trace/output.h"
#include "trace/recent_requests.h"
#include "trace/trace_file.h"
#include "trace/tracks.h"

namespace hcasim::trace {

inline constexpr int timeline_format = 1;

class TimelineWriter : public Output {
public:
    TimelineWriter(const std::string& path, const RunDescription& run);

    void record(const Probe& probe) override;
    void finish(const RunEnd& end) override;

private:
    // Where a stay is drawn. Viewers count in whole nanoseconds.
    struct Slice {
        int process = 0;
        int thread = 0;
        std::int64_t start_ns = 0;
        std::int64_t end_ns = 0;
    };

    struct Progress {
        Slice latest;
        RequestId cause = RequestId::none;
    };

    Slice place(const Probe& probe);
    void write_process(int process, const Resource& resource);
    void write_track(const Slice& slice, const Resource& resource, int lane);
    void write_stay(const Slice& slice, const Probe& probe);
    void follow_request(const Slice& slice, const Probe& probe);
    void write_arrow(std::string_view name, const Slice& one, const Slice& other);
    JsonText& begin_event(std::string_view phase, const Slice& slice);
    void flush();

    TraceFile file_;
    JsonText pending_;
    Tracks tracks_;
    std::set<int> processes_;
    RecentRequests<Progress> requests_;
    std::int64_t arrow_count_ = 0;
};

}  // namespace hcasim::trace
