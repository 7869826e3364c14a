#include "tools/trace/analysis/critical_path.h"

#include <tuple>

#include "hcasim/card/work.h"

namespace hcasim::trace {
namespace {

// The stays at which a request's path can begin or end.
struct Landmarks {
    const KeptStay* post = nullptr;
    const KeptStay* wqe = nullptr;
    const KeptStay* packet = nullptr;
    const KeptStay* written = nullptr;
    const KeptStay* last_packet = nullptr;  // of the message, when it left
    const KeptStay* send_cqe = nullptr;
    const KeptStay* send_poll = nullptr;
    const KeptStay* receive_cqe = nullptr;
    const KeptStay* receive_poll = nullptr;

    explicit Landmarks(const TracedRequest& request) {
        for (const KeptStay& stay : request.stays) {
            if (is_send_wqe(stay.evidence)) {
                wqe = &stay;
            } else if (stay.evidence == Evidence::Kind::packet) {
                note_packet(stay);
            } else if (is_cqe(stay.evidence)) {
                (stay.of_receive ? receive_cqe : send_cqe) = &stay;
            } else if (stay.stage == stage::poll) {
                (stay.of_receive ? receive_poll : send_poll) = &stay;
            } else if (stay.stage == stage::post_send) {
                post = &stay;
            } else if (stay.stage == stage::payload_write) {
                written = &stay;
            }
        }
    }

    void note_packet(const KeptStay& stay) {
        packet = packet != nullptr ? packet : &stay;
        const auto headers = decode_head(stay.data, stay.bytes);
        if (headers && !ib::is_response(headers->operation) && ib::ends_message(headers->operation) &&
            last_packet == nullptr) {
            last_packet = &stay;
        }
    }
};

bool is_error(const KeptStay* cqe) {
    return cqe != nullptr && is_error_cqe(cqe->evidence, cqe->data);
}

std::pair<const KeptStay*, std::string_view> find_end(const TracedRequest& request, const Landmarks& marks,
                                                      Until until) {
    if (until == Until::delivery && !request.failed) {
        if (marks.receive_cqe != nullptr) {
            return marks.receive_poll != nullptr
                       ? std::pair{marks.receive_poll, "the receiver has polled its completion"}
                       : std::pair{marks.receive_cqe, "the receiver's CQE is in memory"};
        }
        if (request.wqe.opcode == card::Opcode::write && marks.written != nullptr &&
            marks.last_packet != nullptr && marks.written->queued >= marks.last_packet->ended) {
            return {marks.written, "its data is in the responder's memory"};
        }
    }
    if (marks.send_cqe != nullptr) {
        return marks.send_poll != nullptr ? std::pair{marks.send_poll, "the sender has polled its completion"}
                                          : std::pair{marks.send_cqe, "the sender's CQE is in memory"};
    }
    if (until == Until::delivery && request.fetches() && marks.written != nullptr &&
        marks.written->resource.node == request.node) {
        return {marks.written, "its data is in the requester's memory"};
    }
    return {nullptr, ""};
}

class PathFinder {
public:
    PathFinder(const TracedRequest& request, const KeptStay& post) : post_(post) {
        for (const KeptStay& stay : request.stays) {
            if (stay.ended > stay.queued && stay.ended > post.queued) {
                by_end_.push_back(&stay);
            }
            if (stay.stage == stage::rnr_timer || stay.stage == stage::ack_timeout ||
                stage::is_drop(stay.stage)) {
                setbacks_.push_back(&stay);
            }
        }
        std::sort(by_end_.begin(), by_end_.end(), [](const KeptStay* one, const KeptStay* other) {
            return std::tie(one->ended, one) < std::tie(other->ended, other);
        });
    }

    // Each turn accounts for the time back to `reached`, so the steps leave no gap and never overlap.
    std::vector<Step> walk_back_from(const KeptStay& end) {
        Time reached = end.ended;
        for (const KeptStay* stay = &end; stay != nullptr;) {
            // A fetch may be under way before the WQE that it will find has been written.
            const bool awaits_post = stay->resource.block != Block::cpu && reached > post_.ended;
            const Time floor = awaits_post ? post_.ended : post_.queued;
            const Time started = std::clamp(stay->started, floor, reached);
            const KeptStay* before = predecessor(*stay, std::min(started, reached - Time{1}));
            const Time ready = before != nullptr ? before->ended : post_.queued;
            path_.push_back({stay->stage, stay->resource, 0, Time{}, reached - started});
            account_for_wait(*stay, before, ready, started);
            reached = ready;
            stay = before;
        }
        return merged();
    }

private:
    // Stages chain: one is queued when another ends. Failing that, it is the last that ended in time.
    const KeptStay* predecessor(const KeptStay& stay, Time latest) const {
        const auto ending_by = [&](Time time) {
            return std::make_reverse_iterator(std::partition_point(
                by_end_.begin(), by_end_.end(), [&](const KeptStay* each) { return each->ended <= time; }));
        };
        const auto merit = [&](const KeptStay* each) {
            return std::tuple{each->ended > each->started, each != &post_, each < &stay};
        };
        const auto best_ending_at = [&](Time time) {
            const KeptStay* best = nullptr;
            for (auto each = ending_by(time); each != by_end_.rend() && (*each)->ended == time; ++each) {
                best = best == nullptr || merit(*each) > merit(best) ? *each : best;
            }
            return best;
        };
        if (const KeptStay* exact = stay.queued <= latest ? best_ending_at(stay.queued) : nullptr) {
            return exact;
        }
        const auto last = std::find_if(ending_by(latest), by_end_.rend(),
                                       [&](const KeptStay* each) { return may_precede(*each, stay); });
        if (last == by_end_.rend()) {
            return nullptr;
        }
        return *last == &post_ ? best_ending_at(post_.ended) : *last;
    }

    static bool may_precede(const KeptStay& earlier, const KeptStay& later) {
        if (later.stage == stage::poll || later.stage == stage::interrupt) {
            return earlier.of_receive == later.of_receive &&
                   (earlier.stage == stage::cqe_write || earlier.stage == stage::interrupt);
        }
        // The driver's last steps come after the doorbell, and hold nothing up.
        return earlier.stage != stage::stamp && earlier.stage != stage::unlock &&
               (earlier.resource.node == later.resource.node || later.resource.block == Block::link ||
                later.resource.block == Block::fabric_switch);
    }

    // Names the time from `ready` until `stay` started.
    void account_for_wait(const KeptStay& stay, const KeptStay* before, Time ready, Time started) {
        const KeptStay* setback =
            stay.resource.block == Block::processing_unit ? last_setback(ready, started) : nullptr;
        if (setback != nullptr) {
            const bool is_timer = !stage::is_drop(setback->stage);
            const Time resumed = is_timer ? setback->ended : started;
            path_.back().waiting = started - resumed;
            path_.push_back({is_timer ? setback->stage : stage::await_resend.name,
                             stay.resource,
                             0,
                             resumed - ready,
                             {}});
            return;
        }
        const Time queued = std::clamp(stay.queued, ready, std::max(ready, started));
        path_.back().waiting = started - queued;
        if (queued > ready) {
            path_.push_back({name_of_gap(before, stay), stay.resource, 0, queued - ready, {}});
        }
    }

    const KeptStay* last_setback(Time from, Time to) const {
        const KeptStay* last = nullptr;
        for (const KeptStay* setback : setbacks_) {
            last = setback->ended > from && setback->ended <= to ? setback : last;
        }
        return last;
    }

    // Time in which no block held the request.
    static std::string_view name_of_gap(const KeptStay* before, const KeptStay& stay) {
        const Block block = stay.resource.block;
        if (stay.stage == stage::poll) {
            return before != nullptr && before->stage == stage::interrupt ? stage::wake_up
                                                                          : stage::await_poll;
        }
        if (stay.stage == stage::interrupt || block == Block::msix) {
            return before != nullptr && before->stage == stage::cqe_write ? stage::await_event
                                                                          : stage::await_completion;
        }
        if (block == Block::cpu || block == Block::doorbell || block == Block::wqe_fetch) {
            return stage::await_fetch;
        }
        return block == Block::cq ? stage::await_completion : stage::untraced;
    }

    // Turns the path round, and joins the visits that a long message's packets paid to one stage.
    std::vector<Step> merged() const {
        std::vector<Step> steps;
        int leg = 0;
        for (auto visit = path_.rbegin(); visit != path_.rend(); ++visit) {
            leg += visit->stage == stage::receive_packet ? 1 : 0;
            const auto known = std::find_if(steps.begin(), steps.end(), [&](const Step& step) {
                return step.leg == leg && step.stage == visit->stage;
            });
            if (known != steps.end()) {
                known->waiting += visit->waiting;
                known->service += visit->service;
            } else if (visit->total() > Time{}) {
                steps.emplace_back(*visit).leg = leg;
            }
        }
        return steps;
    }

    const KeptStay& post_;
    std::vector<const KeptStay*> by_end_;
    std::vector<const KeptStay*> setbacks_;
    std::vector<Step> path_;  // from the end backwards
};

}  // namespace

bool find_critical_path(TracedRequest& request, Until until) {
    const Landmarks marks(request);
    if (marks.post == nullptr || marks.wqe == nullptr) {
        return false;
    }
    const auto headers =
        marks.packet != nullptr ? decode_head(marks.packet->data, marks.packet->bytes) : std::nullopt;
    request.transport = headers ? headers->transport : ib::Transport::rc;
    request.wqe = summarise_wqe(marks.wqe->evidence, marks.wqe->data, request.transport);
    request.failed = is_error(marks.send_cqe);
    request.node = marks.post->resource.node;
    request.posted = marks.post->queued;
    request.retired = request.returned = request.posted;
    for (const KeptStay& stay : request.stays) {
        if (stay.stage == stage::receive_packet && request.peer < 0) {
            request.peer = stay.resource.node;
        } else if (stay.stage == stage::post_send || stay.stage == stage::unlock) {
            request.returned = std::max(request.returned, stay.ended);
        }
        if (!stay.of_receive || stay.resource.block != Block::cpu) {
            request.retired = std::max(request.retired, stay.ended);
        }
    }

    request.is_through = find_end(request, marks, Until::delivery).first != nullptr;
    const auto [end, ending] = find_end(request, marks, until);
    if (end == nullptr || end->ended <= request.posted) {
        return false;
    }
    request.ending = ending;
    request.latency = end->ended - request.posted;
    request.steps = PathFinder(request, *marks.post).walk_back_from(*end);
    return true;
}

}  // namespace hcasim::trace
