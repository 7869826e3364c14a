#include "host/diagnoses/diagnoser.h"

#include <utility>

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
    // No retry mends the first two, and nothing else would ever tell of the rest.
    if (lost.reason == Reason::too_long || lost.reason == Reason::wrong_pkey ||
        lost.reason == Reason::psn_behind ||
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

void Diagnoser::mark_explained(RequestId request) {
    explained_[queue_key(queue_holding(request))] = {request, now_, now_};
}

bool Diagnoser::is_explained(RequestId request) const {
    const auto record = explained_.find(queue_key(queue_holding(request)));
    return record != explained_.end() && record->second.fact == request;
}

// A program that is killed leaves such requests behind.
void Diagnoser::judge(const incident::DmaFailed& dma) {
    mark_explained(dma.request);
    note(dma);
}

// Unless its cause was told where it arose, every failure is told here.
void Diagnoser::judge(const incident::RequestFailed& failed) {
    const bool was_told = take_record(explained_, failed.request) == failed.request;
    if (was_told && failed.flaw.reason == incident::Flaw::Reason::none) {
        return;
    }
    const auto refusal = rnr_naks_.find(queue_key(queue_holding(failed.request)));
    if (failed.syndrome == card::Syndrome::retry_exceeded) {
        tell(wording_.explain_retries(failed, take_record(losses_, failed.request)), now_);
    } else if (failed.syndrome == card::Syndrome::rnr_retry_exceeded && refusal != rnr_naks_.end()) {
        tell(wording_.explain(failed, refusal->second.fact), now_);
        rnr_naks_.erase(refusal);
    } else {
        tell(wording_.explain(failed), now_);
    }
}

void Diagnoser::judge(const incident::ReceiveFailed& failed) {
    if (!is_explained(failed.request)) {
        tell_cause_of(failed);
    }
}

// Every connection ends with flushes, so they must not crowd out other setbacks.
void Diagnoser::judge(const incident::Flushed& flushed) {
    if (is_verbose_) {
        note(flushed);
    } else if (flushed.by_command) {
        last_flush_ = {flushed, now_, now_};
    }
}

// A program may try a long list or inline data first, and may post receives until one is refused. It may
// also fill its send queue, if it then polls. But a queue full of unsignalled requests never sends again.
void Diagnoser::judge(const incident::PostRefused& post) {
    if (post.reason == incident::PostRefused::Reason::full) {
        full_queues_.try_emplace(queue_key(post.queue), Dated<incident::PostRefused>{post, now_, now_});
    } else if (post.reason == incident::PostRefused::Reason::full_of_unsignalled) {
        tell(wording_.explain(post), now_);
    } else {
        note(post);
    }
}

void Diagnoser::judge(const incident::RoomMade& room) {
    full_queues_.erase(queue_key(room.queue));
}

void Diagnoser::finish(bool is_stuck) {
    for (const auto& [queue, record] : std::exchange(full_queues_, {})) {
        if (record.fact.kind == WorkQueue::send) {
            tell(wording_.explain(record.fact), record.first);
        } else {
            setbacks_.note(wording_.explain(record.fact), record.first);
        }
    }
    if (const auto flush = std::exchange(last_flush_, std::nullopt)) {
        setbacks_.note(wording_.explain(flush->fact), flush->last);
    }
    tell_of_drops(is_stuck);
}

void Diagnoser::tell_of_drops(bool is_stuck) {
    const auto tell_of = [&](const Diagnosis& diagnosis, Time when) {
        if (is_stuck) {
            tell(diagnosis, when);
        } else if (told_.insert(diagnosis.cause).second) {
            setbacks_.note(diagnosis, when);
        }
    };
    for (const auto& [queue, record] : losses_) {
        if (!record.fact.reliable) {
            Diagnosis diagnosis = wording_.explain(record.fact);
            diagnosis.fix =
                diagnosis.is_mistake ? diagnosis.fix : "nothing resends on UC and UD but the program";
            tell_of(diagnosis, record.last);
        }
    }
    for (const auto& [queue, record] : rnr_naks_) {
        if (!record.fact.reliable) {
            tell_of(wording_.explain(record.fact, ""), record.last);
        }
    }
}

Time Diagnoser::last_rnr_nak(const incident::Queue& qp) const {
    const auto record = rnr_naks_.find(queue_key(qp));
    return record == rnr_naks_.end() ? Time{-1} : record->second.last;
}

}  // namespace hcasim::host
