// Streams what each block is doing to a value change dump, for a waveform viewer.
#pragma once

#include <cstdint>
#include <queue>
#include <string>
#include <vector>

#include "tools/trace/output.h"
#include "tools/trace/trace_file.h"

namespace hcasim::trace {

class VcdWriter : public Output {
public:
    VcdWriter(const std::string& path, const RunDescription& run);

    void record(const Probe& probe) override;
    void finish(const RunEnd& end) override;

private:
    // A stay begins or ends.
    struct Edge {
        Time time;
        std::uint64_t order;
        const char* stage;
        RequestId request;
        std::uint32_t scope;
        bool rising;

        bool operator<(const Edge& other) const {
            return time != other.time ? time > other.time : order > other.order;
        }
    };

    struct Signals {
        std::int64_t serving = 0;
        const char* stage = nullptr;
        RequestId request = RequestId::none;
    };

    struct Scope {
        Signals current;
        Signals written;
    };

    void declare_scope(std::string_view name);
    void apply_earliest_edge();
    void write_changes();
    void write_signals(std::size_t scope, const Signals& signals, const Signals* before);
    void flush();

    TraceFile file_;
    std::string pending_;
    int nodes_;
    int adapters_;
    std::vector<Scope> scopes_;
    std::vector<std::uint32_t> touched_;  // the scopes with an edge at `now_`
    // A dump is in order of time, and probes are not.
    std::priority_queue<Edge> edges_;
    std::uint64_t edge_count_ = 0;
    Time now_{};
};

}  // namespace hcasim::trace
