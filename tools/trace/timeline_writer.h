// Streams probes to a file as Chrome trace JSON, in bounded memory. docs/trace.md describes the format.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "tools/common/json.h"
#include "tools/trace/output.h"
#include "tools/trace/recent_requests.h"
#include "tools/trace/timeline_layout.h"
#include "tools/trace/trace_file.h"
#include "tools/trace/tracks.h"

namespace hcasim::trace {

class TimelineWriter : public Output, private ArgSink {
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

    int place(const Probe& probe, const DrawnSpan& span);
    void write_process(const Resource& resource);
    void write_track(int thread, const Probe& probe, int lane);
    Anchor write_stay(const Probe& probe);
    void follow_request(const Anchor& anchor, const Probe& probe);
    void write_arrow(std::string_view name, const Anchor& one, const Anchor& other);
    void begin_event(std::string_view phase, int process, int thread);
    void begin_metadata(const Resource& resource, int thread, std::string_view name);
    void end_args();
    void write_word(std::string_view key, std::string_view word);
    void write_microseconds(std::string_view key, std::int64_t ns);
    void flush();

    void begin_declaration(std::string_view name) override { begin_metadata({}, 0, name); }
    void end_declaration() override { end_args(); }
    void put_number(ArgKey key, std::int64_t number) override;
    void put_word(ArgKey key, std::string_view word) override;
    void put_text(ArgKey key, std::string_view text) override;

    TraceFile file_;
    std::string family_;
    rapidjson::StringBuffer pending_;
    rapidjson::Writer<rapidjson::StringBuffer> json_;
    std::string_view before_event_;
    Tracks tracks_;
    StayArgs args_;
    std::set<int> processes_;
    RecentRequests<Progress> requests_;
    std::int64_t arrow_count_ = 0;
};

}  // namespace hcasim::trace
