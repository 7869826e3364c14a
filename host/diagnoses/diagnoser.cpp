#include "host/diagnoses/diagnoser.h"

namespace hcasim::host {
namespace {

// The wait that a min_rnr_timer of 0 asks for.
constexpr Time longest_rnr_wait = std::chrono::microseconds(655'360);
// A receiver that is merely slow catches up sooner.
constexpr Time rnr_patience = std::chrono::milliseconds(500);

std::pair<std::uint16_t, std::uint32_t> queue_key(const incident::Queue& queue) {
    return {queue.lid, queue.number};
}

template <typename Records>
auto take_record(Records& records, RequestId request) -> std::optional<decltype(records.at({}).fact)> {
    const auto node = records.extract(queue_key(queue_holding(request)));
    return node ? std::optional(node.mapped().fact) : std::nullopt;
}

}  // namespace

void Diagnoser::report(const Incident& incident, Time now) {
    now_ = now;
    std::visit([this](const auto& fact) { judge(fact); }, incident);
}

void Diagnoser::tell(const Diagnosis& diagnosis, Time when) {
    if (told_.insert(diagnosis.cause).second) {
        mistakes_ += diagnosis.is_mistake ? 1 : 0;
        listener_(diagnosis, when);
    }
}

void Diagnoser::judge(const incident::PacketLost& lost) {
    using Reason = incident::PacketLost::Reason;
    // Nothing else would ever tell of these.
    if (lost.reason == Reason::psn_behind ||
        (!lost.reliable && (lost.reason == Reason::unknown_lid || lost.reason == Reason::wrong_qkey))) {
        tell(wording_.explain(lost), now_);
    }
    const auto [place, is_first] = losses_.try_emplace(queue_key(queue_holding(lost.request)));
    // Once a QP's first packet is lost, those behind it look as if their PSNs were wrong.
    if (is_first || lost.reason != Reason::psn_ahead || place->second.fact.reason == Reason::qp_not_ready) {
        place->second = {lost, now_, now_};
    }
}

void Diagnoser::judge(const incident::ReceiverNotReady& refusal) {
    auto& record = rnr_naks_[queue_key(queue_holding(refusal.request))];
    record = {refusal, record.fact.request == refusal.request ? record.first : now_, now_};
    if (refusal.reliable && now_ - record.first >= rnr_patience && told_.count("no-receive") == 0) {
        const auto waited = std::chrono::duration_cast<std::chrono::milliseconds>(now_ - record.first);
        tell(wording_.explain(refusal, std::to_string(waited.count()) + " ms"), now_);
    }
}

void Diagnoser::judge(const incident::RnrWait& wait) {
    const auto record = rnr_naks_.find(queue_key(wait.qp));
    if (wait.length >= longest_rnr_wait && record != rnr_naks_.end()) {
        tell(wording_.explain_stall(record->second.fact), now_);
    }
}

void Diagnoser::judge(const incident::InvalidRequest& invalid) {
    invalid_requests_[queue_key(queue_holding(invalid.request))] = {invalid, now_, now_};
}

// The errors that are missing here were told where they arose.
void Diagnoser::judge(const incident::RequestFailed& failed) {
    switch (failed.syndrome) {
        case mlx4::Syndrome::retry_exceeded:
            tell(wording_.explain_retries(failed, take_record(losses_, failed.request)), now_);
            break;
        case mlx4::Syndrome::rnr_retry_exceeded:
            if (const auto refusal = take_record(rnr_naks_, failed.request)) {
                tell(wording_.explain(failed, *refusal), now_);
            }
            break;
        case mlx4::Syndrome::remote_invalid_request:
            if (const auto invalid = take_record(invalid_requests_, failed.request)) {
                tell(wording_.explain(failed, *invalid), now_);
            }
            break;
        case mlx4::Syndrome::local_length:
        case mlx4::Syndrome::local_qp_operation:
        case mlx4::Syndrome::window_bind:
            tell(wording_.explain_malformed(failed), now_);
            break;
        default:
            break;
    }
}

// Posting until the queue is full, and then polling, is a fair way to fill it.
void Diagnoser::judge(const incident::PostRefused& post) {
    if (post.reason == incident::PostRefused::Reason::full) {
        full_queues_.try_emplace(queue_key(post.queue), Dated<incident::PostRefused>{post, now_, now_});
    } else {
        tell(wording_.explain(post), now_);
    }
}

void Diagnoser::judge(const incident::RoomMade& room) {
    full_queues_.erase(queue_key(room.queue));
}

void Diagnoser::finish(bool is_stuck) {
    for (const auto& [queue, record] : full_queues_) {
        tell(wording_.explain(record.fact), record.first);
    }
    if (!is_stuck) {
        return;
    }
    for (const auto& [queue, record] : losses_) {
        if (!record.fact.reliable) {
            Diagnosis diagnosis = wording_.explain(record.fact);
            diagnosis.fix =
                diagnosis.is_mistake ? diagnosis.fix : "nothing resends on UC and UD but the program";
            tell(diagnosis, record.last);
        }
    }
    for (const auto& [queue, record] : rnr_naks_) {
        if (!record.fact.reliable) {
            tell(wording_.explain(record.fact, ""), record.last);
        }
    }
}

Time Diagnoser::last_rnr_nak(const incident::Queue& qp) const {
    const auto record = rnr_naks_.find(queue_key(qp));
    return record == rnr_naks_.end() ? Time{-1} : record->second.last;
}

}  // namespace hcasim::host
