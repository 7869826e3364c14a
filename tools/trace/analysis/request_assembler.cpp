#include "tools/trace/analysis/request_assembler.h"

#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

constexpr std::size_t most_queued_requests = 65536;
constexpr std::size_t most_stays_of_queued_request = 64;
constexpr std::size_t most_started_stays = 200'000;
// Enough for a message of 8 MiB. A longer one loses stays from its middle.
constexpr std::size_t most_stays_of_request = 120'000;
constexpr std::size_t longest_evidence = 1024;

KeptStay keep(const Probe& probe, bool of_receive) {
    const Evidence& evidence = probe.evidence;
    const Time started = std::min(probe.started, probe.ended);
    KeptStay stay{probe.stage,   probe.resource, of_receive,
                  evidence.kind, probe.bytes,    std::min(probe.queued, started),
                  started,       probe.ended,    {}};
    if (evidence.size > 0) {
        const std::size_t most =
            evidence.kind == Evidence::Kind::packet ? packet_head_size : longest_evidence;
        stay.data.assign(reinterpret_cast<const char*>(evidence.data), std::min(evidence.size, most));
    }
    return stay;
}

}  // namespace

void RequestAssembler::add(const Probe& probe) {
    const RequestId send = send_behind(probe);
    if (send == RequestId::none) {
        return;
    }
    Open& open = *touch(send, probe);
    TracedRequest& request = open.request;
    if (send != probe.request && request.receive != probe.request) {
        // A multicast consumes many receives; the last one counts.
        send_of_receive_.erase(request.receive);
        request.receive = probe.request;
        send_of_receive_[probe.request] = send;
    }
    if (request.stays.size() == most_stays_of_request) {
        constexpr std::ptrdiff_t third = most_stays_of_request / 3;
        request.stays.erase(request.stays.begin() + third, request.stays.begin() + 2 * third);
        started_stays_ -= third;
    }
    request.stays.push_back(keep(probe, send != probe.request));
    started_stays_ += open.started ? 1 : 0;
    if (probe.origin.thread != nullptr && probe.stage == stage::post_send) {
        request.origin = probe.origin;
    } else if (probe.origin.thread != nullptr && probe.stage == stage::poll) {
        (send == probe.request ? request.completer : request.receiver) = probe.origin.thread;
    }

    while (started_stays_ > most_started_stays) {
        hand_on_oldest(started_);
    }
    if (queued_.size() > most_queued_requests) {
        hand_on_oldest(queued_);
    }
}

void RequestAssembler::hand_on_all() {
    for (List* list : {&started_, &queued_}) {
        while (!list->empty()) {
            hand_on_oldest(*list);
        }
    }
}

RequestId RequestAssembler::send_behind(const Probe& probe) {
    if (probe.request == RequestId::none || queue_of(probe.request) == WorkQueue::send) {
        return probe.request;
    }
    if (probe.cause != RequestId::none) {
        return probe.cause;
    }
    const auto known = send_of_receive_.find(probe.request);
    return known != send_of_receive_.end() ? known->second : RequestId::none;
}

RequestAssembler::List::iterator RequestAssembler::touch(RequestId send, const Probe& probe) {
    auto known = open_.find(send);
    // A QP that was reset, or a new one with the old number, counts its WQEs from 0 again.
    if (known != open_.end() && probe.resource.block == Block::cpu && known->second->started &&
        probe.stage == stage::post_send) {
        started_.splice(started_.begin(), started_, known->second);
        hand_on_oldest(started_);
        known = open_.end();
    }
    if (known == open_.end()) {
        TracedRequest& request = queued_.emplace_back().request;
        request.id = send;
        known = open_.emplace(send, std::prev(queued_.end())).first;
    }
    const List::iterator open = known->second;
    List& from = open->started ? started_ : queued_;
    const Block block = probe.resource.block;
    const bool is_queueing = block == Block::cpu || block == Block::doorbell || block == Block::wqe_fetch;
    if (!open->started && (!is_queueing || open->request.stays.size() >= most_stays_of_queued_request)) {
        open->started = true;
        started_stays_ += open->request.stays.size();
    }
    List& to = open->started ? started_ : queued_;
    to.splice(to.end(), from, open);
    return open;
}

void RequestAssembler::hand_on_oldest(List& list) {
    TracedRequest request = std::move(list.front().request);
    started_stays_ -= list.front().started ? request.stays.size() : 0;
    list.pop_front();
    open_.erase(request.id);
    if (const auto receive = send_of_receive_.find(request.receive);
        receive != send_of_receive_.end() && receive->second == request.id) {
        send_of_receive_.erase(receive);
    }
    take_(std::move(request));
}

}  // namespace hcasim::trace
