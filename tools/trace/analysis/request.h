// A send request with all that happened to it, and the path that decided its latency.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "hcasim/probe.h"
#include "tools/trace/decode/summary.h"

namespace hcasim::trace {

// For totals over a whole run, which must not overflow.
constexpr void add_time(Time& total, Time more) {
    total = std::min(total + more, never);
}

// A probe that was kept.
struct KeptStay {
    std::string_view stage;
    Resource resource;
    bool of_receive = false;  // it served the receive that the request consumed
    Evidence::Kind evidence = Evidence::Kind::none;
    std::uint32_t bytes = 0;
    Time queued{};
    Time started{};
    Time ended{};
    std::string data;  // the evidence; of a packet, only its head
};

// The time that a request's critical path spent in one stage, over all its packets.
struct Step {
    std::string_view stage;
    Resource resource;
    // How often the path had crossed to another adapter: 0 at the requester, 1 at the responder, 2 back
    // again.
    int leg = 0;
    Time waiting{};
    Time service{};

    Time total() const { return waiting + service; }
};

struct TracedRequest {
    RequestId id = RequestId::none;
    RequestId receive = RequestId::none;
    std::vector<KeptStay> stays;  // in the order of recording
    ProgramOrigin origin;         // of its post
    // The threads that polled its completions, if the trace knows them.
    const ProgramThread* receiver = nullptr;
    const ProgramThread* completer = nullptr;

    // Filled in by find_critical_path().
    WqeSummary wqe;
    ib::Transport transport = ib::Transport::rc;
    bool failed = false;
    bool is_through = false;  // it was delivered or completed
    int node = 0;
    int peer = -1;  // the node that it went to
    Time posted{};
    Time returned{};  // from the post
    Time retired{};   // when the last thing happened to it, apart from the receiver's poll
    Time latency{};
    std::string_view ending;  // what ended the latency, in words
    std::vector<Step> steps;  // add up to the latency

    bool fetches() const { return wqe.opcode == card::Opcode::read || card::is_atomic(wqe.opcode); }
    // The thread that learns of its effect by a poll. Null if it is seen only in memory.
    const ProgramThread* taker() const { return fetches() ? completer : receiver; }
    bool is_cold() const { return sequence_of(id) == 0; }
    Time ended() const { return posted + latency; }
};

}  // namespace hcasim::trace
