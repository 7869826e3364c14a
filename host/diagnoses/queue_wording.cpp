#include <fmt/core.h>

#include <array>

#include "host/diagnoses/wording.h"

namespace hcasim::host {
namespace {

std::string qp_attribute_names(std::uint32_t mask) {
    constexpr std::array<const char*, 21> names = {"STATE",
                                                   "CUR_STATE",
                                                   "EN_SQD_ASYNC_NOTIFY",
                                                   "ACCESS_FLAGS",
                                                   "PKEY_INDEX",
                                                   "PORT",
                                                   "QKEY",
                                                   "AV",
                                                   "PATH_MTU",
                                                   "TIMEOUT",
                                                   "RETRY_CNT",
                                                   "RNR_RETRY",
                                                   "RQ_PSN",
                                                   "MAX_QP_RD_ATOMIC",
                                                   "ALT_PATH",
                                                   "MIN_RNR_TIMER",
                                                   "SQ_PSN",
                                                   "MAX_DEST_RD_ATOMIC",
                                                   "PATH_MIG_STATE",
                                                   "CAP",
                                                   "DEST_QPN"};
    std::string text;
    for (std::size_t bit = 0; bit < names.size(); ++bit) {
        if ((mask >> bit & 1) != 0) {
            text += fmt::format("{}IBV_QP_{}", text.empty() ? "" : " | ", names[bit]);
        }
    }
    return text;
}

}  // namespace

Diagnosis Wording::explain(const incident::CqOverrun& overrun) const {
    return {"cq-overrun",
            fmt::format("{}, made for {}, was full when {} completed: IBV_EVENT_CQ_ERR, and it takes no more",
                        queue("CQ", overrun.cq), count_of(overrun.entries, "completion"),
                        request(overrun.request)),
            "size a CQ for the send and receive depths of all its QPs together, or poll it sooner"};
}

Diagnosis Wording::explain(const incident::PostRefused& post) const {
    using Reason = incident::PostRefused::Reason;
    const bool sends = post.kind == WorkQueue::send;
    const bool is_shared = post.kind == WorkQueue::shared_receive;
    const char* const call = is_shared ? "ibv_post_srq_recv" : sends ? "ibv_post_send" : "ibv_post_recv";
    const auto refused = [&](const std::string& why) {
        return fmt::format("{} refused wr_id {} on {}{}: {}", call, post.wr_id,
                           queue(is_shared ? "SRQ" : "QP", post.queue), is_shared ? "" : " with ENOMEM", why);
    };
    switch (post.reason) {
        case Reason::too_many_sges:
            return {"too-many-sges",
                    refused(fmt::format("it has {} SGEs, and {} were granted", post.asked, post.granted)),
                    "ask for more SGEs when you create the queue"};
        case Reason::inline_too_long:
            return {
                "inline-too-long",
                refused(fmt::format("it has {} inline bytes, and {} were granted", post.asked, post.granted)),
                "raise max_inline_data, or drop IBV_SEND_INLINE: it helps most while the WQE fits in "
                "BlueFlame's 256 bytes"};
        case Reason::full_of_unsignalled:
            return {"never-signalled",
                    refused(fmt::format("all {} granted slots hold unsignalled requests", post.granted)),
                    "only polling a completion frees slots: set IBV_SEND_SIGNALED at least once in each "
                    "queueful"};
        case Reason::full:
            break;
    }
    return {sends ? "send-queue-full" : "receive-queue-full",
            refused(fmt::format("all {} granted slots were in use, and no completion was polled afterwards",
                                post.granted)),
            "only polling a completion frees slots: poll the CQ, or create a deeper queue"};
}

Diagnosis Wording::explain(const incident::TransitionRefused& transition) const {
    const std::string refused = fmt::format(
        "ibv_modify_qp refused to take {} from {} to {} with EINVAL: ", queue("QP", transition.qp),
        name_of_qp_state(transition.from), name_of_qp_state(transition.to));
    if (!transition.exists) {
        return {"bad-transition", refused + "there is no such transition",
                "a QP goes from RESET to INIT, RTR and RTS in turn, and leaves ERR only for RESET"};
    }
    std::string why =
        transition.missing != 0 ? "the mask lacks " + qp_attribute_names(transition.missing) : "";
    if (transition.surplus != 0) {
        why += (why.empty() ? "the mask" : ", and") +
               (" must not have " + qp_attribute_names(transition.surplus));
    }
    return {"wrong-attribute-mask", refused + why,
            "each transition of each type of QP has its own attributes; `man ibv_modify_qp` lists them"};
}

Diagnosis Wording::explain(const incident::GidRefused& path) const {
    const std::string refused = "ibv_modify_qp refused the path of " + queue("QP", path.qp);
    if (!path.global) {
        return {"no-gid", refused + ": an Ethernet port sends by GID",
                "set ah_attr.is_global, grh.dgid and grh.sgid_index; in the pingpongs, that is -g 1"};
    }
    return {"empty-gid",
            fmt::format("{}: GID {} is empty, as the port has {}", refused, path.index,
                        count_of(path.gids, "GID")),
            "the IPv4 address is at sgid_index 1 of a node's first adapter"};
}

Diagnosis Wording::explain(const incident::SilentCq& silent) const {
    const std::string awaited = fmt::format("a thread waits for an event of {}, which holds {}",
                                            queue("CQ", silent.cq), count_of(silent.entries, "completion"));
    if (silent.armed && !silent.solicited_only) {
        return {"cq-not-drained", awaited + " that its last event already announced",
                "after arming again, poll until the CQ is empty before you wait"};
    }
    if (silent.armed) {
        return {"not-solicited", awaited + " and is armed for solicited ones only",
                "arm with solicited_only 0, or have the peer set IBV_SEND_SOLICITED"};
    }
    return {"cq-not-armed",
            awaited + (silent.events_read == 0 ? " and was never armed"
                                               : " and has not been armed since the last of its " +
                                                     count_of(silent.events_read, "event")),
            "one ibv_req_notify_cq gives one event: after each, arm again, then poll until the CQ is empty"};
}

Diagnosis Wording::explain(const incident::EventsOwed& events) {
    if (events.asynchronous) {
        return {"async-events-owed",
                fmt::format("destroying a QP, CQ or SRQ on node {} waits for acknowledgements of its {}",
                            events.node, count_of(events.read, "asynchronous event")),
                "call ibv_ack_async_event for each event that ibv_get_async_event returns"};
    }
    return {
        "events-owed",
        fmt::format("ibv_destroy_cq on node {} waits for acknowledgements: {} read, {} acknowledged, {} owed",
                    events.node, count_of(events.read, "event"), events.acknowledged,
                    std::int64_t{events.read} - events.acknowledged),
        "call ibv_ack_cq_events once for each event that ibv_get_cq_event returns"};
}

Diagnosis Wording::explain(const incident::StuckSends& sends) const {
    const std::string holds =
        fmt::format("{} holds {}", queue("QP", sends.qp), count_of(sends.count, "request"));
    if (name_of_qp_state(sends.state) == "RTS") {
        return {"no-timeout", holds + " without an answer, and with timeout 0 it never retries or fails",
                "set a timeout, such as 14; the error that follows has a diagnosis of its own"};
    }
    return {"not-in-rts", holds + ", but is in " + name_of_qp_state(sends.state),
            "a QP sends only in RTS, and the driver does not check: look at what ibv_modify_qp returned"};
}

}  // namespace hcasim::host
