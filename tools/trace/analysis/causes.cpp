#include "tools/trace/analysis/causes.h"

namespace hcasim::trace {
namespace {

using namespace std::chrono_literals;

// A single empty poll on the way is no wait.
constexpr Time shortest_idle_spell = 100ns;
constexpr Time longest_way_to_poll = 250ns;
// A thread that has posted this many in a row by itself streams, whatever else arrives, until it pauses.
constexpr int posts_of_stream = 8;
constexpr Time pause_after_stream = 100us;

constexpr std::size_t most_coming_events = 32768;
constexpr std::size_t most_arrivals_of_peer = 512;
constexpr std::size_t most_arrivals = 32768;

template <typename Queue>
void push_bounded(Queue& queue, const typename Queue::value_type& value, std::size_t most) {
    queue.push_back(value);
    if (queue.size() > most) {
        queue.pop_front();
    }
}

}  // namespace

void Causes::note(const Probe& probe) {
    if (probe.origin.thread == nullptr) {
        return;
    }
    if (probe.resource.block == Block::thread && probe.ended - probe.started >= shortest_idle_spell &&
        (probe.stage == stage::waiting || probe.stage == stage::sleeping)) {
        push_bounded(threads_[probe.origin.thread].idle_spells,
                     {probe.started, probe.ended, probe.stage == stage::waiting}, most_coming_events);
    } else if (queue_of(probe.request) == WorkQueue::send && probe.stage == stage::poll) {
        push_bounded(threads_[probe.origin.thread].send_polls, probe.started, most_coming_events);
    }
}

void Causes::catch_up(ThreadHistory& history, Time now) {
    std::deque<Time>& polls = history.send_polls;
    for (auto& spells = history.idle_spells; !spells.empty() && spells.front().to <= now;
         spells.pop_front()) {
        const IdleSpell& spell = spells.front();
        while (!polls.empty() && polls.front() < spell.from) {
            polls.pop_front();
        }
        // A wait for room in the send queue says nothing of what is left to answer.
        if (polls.empty() || polls.front() > spell.to + longest_way_to_poll) {
            history.idle_from = spell.from;
            history.spun_from = spell.spins ? spell.from : history.spun_from;
        }
    }
}

std::shared_ptr<ChainLink> Causes::latest_taken(ThreadHistory& history, Time now) {
    std::shared_ptr<ChainLink> latest;
    Arrivals& taken = history.taken;
    for (auto each = taken.begin(); each != taken.end();) {
        if ((*each)->arrived() > now) {
            ++each;
            continue;
        }
        latest = !latest || (*each)->arrived() > latest->arrived() ? *each : latest;
        each = taken.erase(each);
    }
    return latest;
}

// The oldest one, preferring those that this thread took, and then those of the thread that gets the answer.
std::shared_ptr<ChainLink> Causes::request_from_peer(const TracedRequest& post, const ThreadHistory& history,
                                                     bool has_fresh) {
    const ProgramThread& poster = *post.origin.thread;
    Arrivals& inbox = inboxes_[{post.node, post.peer}];
    std::shared_ptr<ChainLink> best;
    int best_merit = -1;
    for (const std::shared_ptr<ChainLink>& link : inbox) {
        const ProgramThread* taker = link->taker();
        // A thread that has gone on to wait for more had dealt with what it held.
        const bool is_stale = taker == nullptr
                                  ? link->arrived() < history.spun_from
                                  : taker == &poster && has_fresh && link->arrived() < history.idle_from;
        link->is_answered = link->is_answered || (is_stale && taker != nullptr);
        if (link->is_answered || is_stale || link->arrived() > post.posted ||
            (taker != nullptr && !share_process(*taker, poster))) {
            continue;
        }
        const int merit = (taker == &poster ? 4 : 0) + (taker != nullptr ? 2 : 0) +
                          (link->hop.request->origin.thread == post.receiver ? 1 : 0);
        if (merit > best_merit) {
            best = link;
            best_merit = merit;
        }
    }
    for (; !inbox.empty() && inbox.front()->is_answered; inbox.pop_front()) {
        --remembered_;
    }
    return best;
}

std::shared_ptr<const ChainLink> Causes::take_cause_of(const TracedRequest& post) {
    ThreadHistory& history = threads_[post.origin.thread];
    catch_up(history, post.posted);
    if (post.posted - std::exchange(history.last_post, post.posted) >= pause_after_stream) {
        history.unprompted_posts = 0;
    }
    const std::shared_ptr<ChainLink> latest = latest_taken(history, post.posted);
    if (history.unprompted_posts >= posts_of_stream) {
        return nullptr;
    }
    std::shared_ptr<ChainLink> cause =
        request_from_peer(post, history, latest && latest->arrived() >= history.idle_from);
    cause = !cause && latest && !latest->is_answered ? latest : cause;
    history.unprompted_posts = cause ? 0 : history.unprompted_posts + 1;
    if (cause) {
        cause->is_answered = true;
    }
    return cause;
}

void Causes::note_arrival(const std::shared_ptr<ChainLink>& link) {
    const TracedRequest& request = *link->hop.request;
    if (remembered_ >= most_arrivals) {
        inboxes_.clear();
        remembered_ = 0;
        for (auto& [thread, history] : threads_) {
            history.taken.clear();
        }
    }
    Arrivals& inbox = inboxes_[{link->arrival_node(), request.fetches() ? request.peer : request.node}];
    remembered_ += inbox.size() < most_arrivals_of_peer ? 1 : 0;
    push_bounded(inbox, link, most_arrivals_of_peer);
    if (link->taker() != nullptr) {
        push_bounded(threads_[link->taker()].taken, link, most_arrivals_of_peer);
    }
}

}  // namespace hcasim::trace
