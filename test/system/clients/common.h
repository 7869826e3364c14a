#pragma once

#include "test/support/trace.h"
#include "test/system/programs/common.h"

namespace hcasim::test {

inline Outcome run_pair(const std::string& server, const std::string& client, const Command& options = {}) {
    return run_hcasim(Command{"pair"} + options + Command{"--server", server, "--client", client});
}

// A correct program must succeed under --strict, and hcasim have nothing to say of it.
inline Outcome run_strictly(const std::string& subcommand, const Command& rest,
                            const RunOptions& place = {}) {
    Outcome outcome = run_hcasim(Command{subcommand, "--strict"} + rest, place);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("hcasim:")));
    return outcome;
}

// Keeps programs that run for simulated seconds cheap: 250 MB/s, and a millisecond each way.
inline Command slow_link() {
    return words_of("--set link.rate=sdr --set link.width=1x");
}
inline Command long_cables() {
    return words_of("--set link.cable_latency=500us");
}

// One that is built with MPI, as Debian 13's is, expects to be started by mpirun unless it is told otherwise.
inline Command ucx_perftest(const std::string& options) {
    const bool has_mpi =
        run_program({"sh", "-c", "ldd \"$(command -v ucx_perftest)\" | grep libmpi"}).status == 0;
    return words_of((has_mpi ? "-- ucx_perftest -P 0 " : "-- ucx_perftest ") + options);
}

// The number that follows `label` in `text`.
inline double number_after(const std::string& text, const std::string& label) {
    const std::size_t place = text.rfind(label);
    if (place == std::string::npos) {
        throw std::runtime_error("no '" + label + "' in:\n" + text);
    }
    return std::stod(text.substr(place + label.size()));
}

// In order.
inline std::vector<Time> sends_of(const Trace& trace, int node) {
    std::vector<Time> posts;
    for (const TraceEvent& event : trace.of_block("cpu")) {
        if (event.stage == "post_send" && event.node == node) {
            posts.push_back(event.started);
        }
    }
    return posts;
}

// The time, in microseconds, from each send of a node to the one `count` later, shortest first.
inline std::vector<double> send_spans_us(const Trace& trace, int node, std::size_t count) {
    const std::vector<Time> posts = sends_of(trace, node);
    std::vector<double> spans;
    for (std::size_t last = count; last < posts.size(); ++last) {
        spans.push_back(to_ns(posts[last] - posts[last - count]) / 1000);
    }
    std::sort(spans.begin(), spans.end());
    return spans;
}

// The median time between one send and the next.
inline double send_period_us(const Trace& trace, int node) {
    const std::vector<double> periods = send_spans_us(trace, node, 1);
    return periods.at(periods.size() / 2);
}

}  // namespace hcasim::test
