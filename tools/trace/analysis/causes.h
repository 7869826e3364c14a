// Infers which arrival a post answers. No program says so, so this goes by the order of arrivals, posts and
// waits. docs/explain.md gives the rules.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "tools/trace/analysis/round_trip.h"

namespace hcasim::trace {

// A request that has arrived, and the chain that led to it.
struct ChainLink {
    ChainHop hop;
    std::shared_ptr<const ChainLink> cause;
    const ProgramThread* root = nullptr;  // it posted the first request of the chain
    int length = 1;
    bool ends_chain = false;
    bool is_answered = false;

    const ProgramThread* taker() const { return hop.request->taker(); }
    int arrival_node() const { return hop.request->fetches() ? hop.request->node : hop.request->peer; }
    Time arrived() const { return hop.request->ended(); }
};

class Causes {
public:
    // Takes any probe, well before the posts of its time.
    void note(const Probe& probe);
    // Call these two in the order of the posts. A link is given as a cause only once.
    std::shared_ptr<const ChainLink> take_cause_of(const TracedRequest& post);
    void note_arrival(const std::shared_ptr<ChainLink>& link);

private:
    using Arrivals = std::deque<std::shared_ptr<ChainLink>>;

    struct IdleSpell {
        Time from;
        Time to;
        bool spins;
    };

    struct ThreadHistory {
        // These two are still to come.
        std::deque<IdleSpell> idle_spells;
        std::deque<Time> send_polls;
        Arrivals taken;
        // When it last began to wait for an arrival, and when it last did so by spinning.
        Time idle_from{};
        Time spun_from{};
        Time last_post{};
        int unprompted_posts = 0;
    };

    static void catch_up(ThreadHistory& history, Time now);
    static std::shared_ptr<ChainLink> latest_taken(ThreadHistory& history, Time now);
    std::shared_ptr<ChainLink> request_from_peer(const TracedRequest& post, const ThreadHistory& history,
                                                 bool has_fresh);

    std::unordered_map<const ProgramThread*, ThreadHistory> threads_;
    std::map<std::pair<int, int>, Arrivals> inboxes_;  // by the node, and the node that they came from
    std::size_t remembered_ = 0;
};

inline bool share_process(const ProgramThread& one, const ProgramThread& other) {
    return one.process == other.process && one.node == other.node;
}

}  // namespace hcasim::trace
