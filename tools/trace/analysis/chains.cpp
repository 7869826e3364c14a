#include "tools/trace/analysis/chains.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t most_unlinked_requests = 8192;
constexpr int longest_chain = 32;
constexpr std::size_t most_flights_of_trip = 256;
constexpr std::int64_t most_writes_for_each_message = 16;
constexpr double least_share_in_trips = 0.1;

bool is_plain_write(const TracedRequest& request) {
    return request.wqe.opcode == card::Opcode::write;
}

}  // namespace

void ChainFinder::add(const TracedRequest& request) {
    if (request.origin.thread == nullptr || request.peer < 0 || request.failed ||
        request.posted < linked_until_) {
        return;
    }
    MessageMix& mix = mixes_[{request.origin.thread, request.peer}];
    mix.writes += is_plain_write(request) ? 1 : 0;
    mix.others += request.receive != RequestId::none ? 1 : 0;
    unlinked_.emplace(request.posted, std::make_shared<const TracedRequest>(request));
    if (unlinked_.size() > most_unlinked_requests) {
        link_earliest();
    }
}

// A thread that also sends to that peer tells it of its WRITEs that way.
bool ChainFinder::is_mere_data(const TracedRequest& request) {
    const MessageMix& mix = mixes_[{request.origin.thread, request.peer}];
    return is_plain_write(request) && mix.others * most_writes_for_each_message >= mix.writes;
}

bool ChainFinder::starts_afresh(const TracedRequest& request, const ChainLink& cause) {
    const MessageMix& mix = mixes_[{request.origin.thread, request.peer}];
    // Two opposite streams of WRITEs would otherwise pass for requests and their answers.
    if (cause.ends_chain || (cause.taker() == nullptr && mix.writes_unasked)) {
        return true;
    }
    // Of two that answer each other, the caller is the one that has posted more by itself.
    return cause.length == 1 && request.peer == cause.root->node &&
           mix.unasked > mixes_[{cause.root, request.node}].unasked;
}

void ChainFinder::link_earliest() {
    const auto link = std::make_shared<ChainLink>();
    link->hop.request = std::move(unlinked_.extract(unlinked_.begin()).mapped());
    const TracedRequest& request = *link->hop.request;
    linked_until_ = request.posted;
    note_flight({request.node, request.peer, request.posted, request.ended()});
    if (is_mere_data(request)) {
        return;
    }
    ++linked_;
    Answerer& poster = answerers_[request.origin.thread];
    const std::shared_ptr<const ChainLink> cause = causes_.take_cause_of(request);
    link->root = request.origin.thread;
    if (!cause) {
        MessageMix& mix = mixes_[{request.origin.thread, request.peer}];
        ++mix.unasked;
        mix.writes_unasked = mix.writes_unasked || is_plain_write(request);
    } else if (!starts_afresh(request, *cause)) {
        const Time begun = std::clamp(poster.returned, cause->arrived(), request.posted);
        *link = {{link->hop.request, begun - cause->arrived(), request.posted - begun},
                 cause,
                 cause->root,
                 cause->length + 1};
    }
    if (cause && cause->taker() == nullptr) {
        ++poster.answers_to_writes;
        poster.backlog.add(cause->arrived(), request.returned);
    }
    ++poster.posts;
    poster.returned = request.returned;

    const bool is_back = link->taker() != nullptr
                             ? share_process(*link->taker(), *link->root)
                             : link->arrival_node() == link->root->node && (link->cause || request.fetches());
    if (is_back && link->cause) {
        close(*link);
    }
    if (is_back || link->length == longest_chain) {
        link->ends_chain = true;
        link->cause.reset();
    }
    causes_.note_arrival(link);
}

void ChainFinder::close(const ChainLink& last) {
    std::vector<ChainHop> hops;
    for (const ChainLink* link = &last; link != nullptr; link = link->cause.get()) {
        hops.insert(hops.begin(), link->hop);
    }
    const Time posted = hops.front().request->posted;
    TripsOfLength& trips = trips_[hops.size()];
    trips.latency.add(last.arrived() - posted);
    trips.active.add(posted, last.arrived());
    if (std::shared_ptr<const RoundTrip>* place = trips.sample.next_place()) {
        const auto trip =
            std::make_shared<RoundTrip>(RoundTrip{std::move(hops), posted, last.arrived() - posted});
        std::copy_if(recent_flights_.begin(), recent_flights_.end(), std::back_inserter(trip->meanwhile),
                     [&](const Flight& flight) { return flight.ended > posted; });
        *place = under_way_.emplace_back(trip);
    }
}

void ChainFinder::note_flight(const Flight& flight) {
    recent_flights_.push_back(flight);
    if (recent_flights_.size() > most_flights_of_trip) {
        recent_flights_.pop_front();
    }
    const auto is_over = [&](const auto& trip) {
        return flight.posted >= trip->posted + trip->latency ||
               trip->meanwhile.size() >= 2 * most_flights_of_trip;
    };
    under_way_.erase(std::remove_if(under_way_.begin(), under_way_.end(), is_over), under_way_.end());
    for (const std::shared_ptr<RoundTrip>& trip : under_way_) {
        trip->meanwhile.push_back(flight);
    }
}

std::optional<RoundTrips> ChainFinder::conclude() {
    while (!unlinked_.empty()) {
        link_earliest();
    }
    const auto requests_in = [](const auto& entry) {
        return static_cast<double>(entry.first) * static_cast<double>(entry.second.latency.count());
    };
    const auto commonest = std::max_element(
        trips_.begin(), trips_.end(),
        [&](const auto& one, const auto& other) { return requests_in(one) < requests_in(other); });
    if (commonest == trips_.end() ||
        requests_in(*commonest) < least_share_in_trips * static_cast<double>(linked_)) {
        return std::nullopt;
    }
    const TripsOfLength& trips = commonest->second;
    return RoundTrips{trips.latency, trips.active.total(),
                      typical_of(trips.sample.kept(), trips.latency.quantile(0.5))};
}

std::unordered_map<const ProgramThread*, Time> ChainFinder::backlogs() const {
    std::unordered_map<const ProgramThread*, Time> backlogs;
    for (const auto& [thread, answerer] : answerers_) {
        if (2 * answerer.answers_to_writes > answerer.posts) {
            backlogs[thread] = answerer.backlog.total();
        }
    }
    return backlogs;
}

}  // namespace hcasim::trace
