#pragma once

#include "test/support/trace.h"
#include "test/system/programs/common.h"

namespace hcasim::test {

inline Outcome run_pair(const std::string& server, const std::string& client, const Command& options = {}) {
    return run_hcasim(Command{"pair"} + options + Command{"--server", server, "--client", client});
}

// Keeps programs that run for simulated seconds cheap: 250 MB/s, and a millisecond each way.
inline Command slow_link() {
    return words_of("--set link.rate=sdr --set link.width=1x");
}
inline Command long_cables() {
    return words_of("--set link.cable_latency=500us");
}

// The number that follows `label` in `text`.
inline double number_after(const std::string& text, const std::string& label) {
    const std::size_t place = text.rfind(label);
    if (place == std::string::npos) {
        throw std::runtime_error("no '" + label + "' in:\n" + text);
    }
    return std::stod(text.substr(place + label.size()));
}

// The median time, in microseconds, between one send and the next of a node.
inline double send_period_us(const Trace& trace, int node) {
    std::vector<Time> periods;
    Time previous = never;
    for (const TraceEvent& event : trace.of_block("cpu")) {
        if (event.stage == "post_send" && event.node == node) {
            if (previous != never) {
                periods.push_back(event.started - previous);
            }
            previous = event.started;
        }
    }
    std::sort(periods.begin(), periods.end());
    return std::chrono::duration<double, std::micro>(periods.at(periods.size() / 2)).count();
}

}  // namespace hcasim::test
