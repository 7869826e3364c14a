#include <fmt/core.h>

#include "hcasim/ib/headers.h"
#include "host/diagnoses/wording.h"

namespace hcasim::host {
namespace {

constexpr const char* read_depth_fix =
    "the responder's max_dest_rd_atomic (responder_resources) must be at least 1, and at least the "
    "requester's max_rd_atomic (initiator_depth)";

std::string fate_of(bool reliable) {
    return reliable
               ? "it is dropped, and the retries end in " + name_of_status(card::Syndrome::retry_exceeded)
               : "it is dropped, though the send succeeds";
}

std::string receive_fix(const incident::ReceiverNotReady& refusal) {
    return fmt::format("post receives{} before the peer may send, and replace each one that completes",
                       refusal.uses_srq ? " to its SRQ" : "");
}

}  // namespace

Diagnosis Wording::explain(const incident::PacketLost& lost) const {
    using Reason = incident::PacketLost::Reason;
    const std::string target = queue("QP", lost.destination);
    const auto went = [&](const std::string& fate) {
        return fmt::format("{}{} {}", lost.is_response ? "the answer to " : "", request(lost.request), fate);
    };
    const char* const psn_fix = "a QP's sq_psn must be its peer's rq_psn";
    switch (lost.reason) {
        case Reason::injected:
            return {"injected-loss", went("was lost to --fault"), "raise retry_cnt, or lower the loss",
                    false};
        case Reason::port_down:
            return {"port-down", went("met a port that --fault has taken down"),
                    "retries outlast an outage only if it is shorter than retry_cnt timeouts", false};
        case Reason::unknown_lid:
            return {"wrong-lid", went(fmt::format("went to LID {}, which no port has", lost.destination.lid)),
                    lost.destination.lid == 0
                        ? "on InfiniBand a GID is not enough, so set ah_attr.dlid to the "
                          "peer's LID, or use --profile cx3-roce; on RoCE, check grh.dgid"
                        : "set ah_attr.dlid to the LID that ibv_query_port gives the peer"};
        case Reason::wrong_gid:
            return {"wrong-gid",
                    went(fmt::format("went to LID {} with a GID that its port does not have",
                                     lost.destination.lid)),
                    "set grh.dgid to what ibv_query_gid gives the peer at index 0, or clear is_global"};
        case Reason::unknown_qp:
            return {
                "wrong-qpn", went(fmt::format("went to {}, which does not exist", target)),
                lost.destination.number == queue_holding(lost.request).number && !lost.is_response
                    ? "that is the sender's own number, and QPNs differ between nodes: use the peer's qp_num"
                    : "check the peer's qp_num and LID, and that it has not exited or destroyed the QP"};
        case Reason::other_transport:
            return {"wrong-qp-type", went(fmt::format("went to {}, which is of another type", target)),
                    "both ends need the same qp_type; check the peer's qp_num"};
        case Reason::qp_not_ready:
            return {"peer-not-ready",
                    went(fmt::format("went to {}, which is in {} and drops packets", target,
                                     name_of_qp_state(lost.expected))),
                    lost.expected <= 1
                        ? "send only once the peer has said that its QP is in RTR"
                        : "that QP failed or was shut down before: see its completions and events"};
        case Reason::wrong_qkey:
            return {"wrong-qkey",
                    went(fmt::format("was dropped: it has Q_Key {:#x}, and {} has {:#x}", lost.given, target,
                                     lost.expected)),
                    "set wr.ud.remote_qkey to the peer's qkey"};
        case Reason::psn_ahead:
            return {"wrong-psn",
                    went(fmt::format("has PSN {:#x}, but {} still expects its first, {:#x}", lost.given,
                                     target, lost.expected)),
                    psn_fix};
        case Reason::too_long:
            return {
                "mtu-over-port",
                went(fmt::format(
                    "was cut for a path MTU of {}, and its packet of {} is over the port's MTU of {}: {}",
                    lost.sender.mtu, count_of(lost.given, "byte"), lost.expected, fate_of(lost.reliable))),
                "set path_mtu to no more than the active_mtu that ibv_query_port gives at either end"};
        case Reason::wrong_pkey:
            return {"wrong-pkey",
                    went(fmt::format(
                        "has P_Key {:#06x} from pkey_index {}, and {} has {:#06x} from pkey_index {}: {}",
                        ib::pkey_at(lost.sender.pkey_index), lost.sender.pkey_index, target,
                        ib::pkey_at(lost.expected), lost.expected, fate_of(lost.reliable))),
                    "an empty entry matches nothing: give both QPs a pkey_index at which ibv_query_pkey "
                    "finds a key, here 0"};
        case Reason::psn_behind:
            break;
    }
    return {"psn-behind",
            went(fmt::format("has PSN {:#x}, before the {:#x} that {} expects, so it is acknowledged as a "
                             "duplicate and never delivered",
                             lost.given, lost.expected, target)),
            psn_fix};
}

Diagnosis Wording::explain_retries(const incident::RequestFailed& failed,
                                   const std::optional<incident::PacketLost>& lost) const {
    const std::string ending = fmt::format("status 12 (RETRY_EXC_ERR) with retry_cnt {}", failed.retry_count);
    if (!lost) {
        return {"no-answer",
                fmt::format("{} got no answer from {} within timeout {}: {}", request(failed.request),
                            queue("QP", failed.peer), failed.timeout, ending),
                "raise the QP's timeout, and check that the peer's dest_qp_num names this QP"};
    }
    incident::PacketLost named = *lost;
    named.request = failed.request;
    Diagnosis diagnosis = explain(named);
    diagnosis.what += ": " + ending;
    return diagnosis;
}

Diagnosis Wording::explain(const incident::ReceiverNotReady& refusal, const std::string& waited) const {
    return {"no-receive",
            fmt::format("{} found the receive queue of {} empty, and {}", request(refusal.request),
                        queue("QP", refusal.receiver),
                        refusal.reliable ? "has been retried for " + waited : "was dropped"),
            receive_fix(refusal)};
}

Diagnosis Wording::explain_stall(const incident::ReceiverNotReady& refusal) const {
    return {"rnr-stall",
            fmt::format("{} found the receive queue of {} empty, and stalls for 655 ms, since that QP's "
                        "min_rnr_timer is 0",
                        request(refusal.request), queue("QP", refusal.receiver)),
            "keep receives posted, or set min_rnr_timer to 1 (10 us) or more: 0, which rdma_cm sets, is the "
            "longest wait"};
}

Diagnosis Wording::explain(const incident::RequestFailed& failed,
                           const incident::ReceiverNotReady& refusal) const {
    return {
        "rnr-retries",
        fmt::format("{} found the receive queue of {} empty: status 13 (RNR_RETRY_EXC_ERR) with rnr_retry {}",
                    request(failed.request), queue("QP", refusal.receiver), failed.rnr_retry),
        receive_fix(refusal)};
}

Diagnosis Wording::explain(const incident::InvalidRequest& invalid) const {
    using Reason = incident::InvalidRequest::Reason;
    const std::string responder = queue("QP", invalid.responder);
    const auto ended = [&](const std::string& why) {
        return fmt::format(
            "{} {}: {}", request(invalid.request), why,
            invalid.reliable ? name_of_status(card::Syndrome::remote_invalid_request) : fate_of(false));
    };
    switch (invalid.reason) {
        case Reason::too_many_reads:
            return {"too-many-reads",
                    ended(fmt::format("is one READ or atomic too many: its max_rd_atomic is {}, but {} has "
                                      "max_dest_rd_atomic {}",
                                      invalid.sender.max_rd_atomic, responder, invalid.max_dest_rd_atomic)),
                    read_depth_fix};
        case Reason::misaligned_atomic:
            return {"misaligned-atomic", ended(fmt::format("is an atomic on {:#x}", invalid.address)),
                    "the remote address must be a multiple of 8"};
        case Reason::wrong_mtu:
            return {"wrong-mtu",
                    ended(fmt::format("was cut for an MTU of {}, but {} has {}", invalid.sender.mtu,
                                      responder, invalid.mtu)),
                    "give both ends the same path_mtu"};
        case Reason::wrong_xrc_srq:
            return {"wrong-xrc-srq", ended("names no SRQ in the XRC domain of " + responder),
                    "set remote_srqn, also for a READ or WRITE, to what ibv_get_srq_num gives the peer"};
        case Reason::other:
            break;
    }
    return {"invalid-request", ended("did not fit into the message that " + responder + " was receiving"),
            "check that only one QP is connected to it"};
}

Diagnosis Wording::explain(const incident::ReadsBeyondDepth& reads) const {
    return {
        "too-many-reads",
        fmt::format("{} is one of {} READs and atomics that may be in flight at once: its max_rd_atomic is "
                    "{}, but {} has max_dest_rd_atomic {}, and gives {} whenever more than that overlap",
                    request(reads.request), reads.sender.reads_due, reads.sender.max_rd_atomic,
                    queue("QP", reads.responder), reads.max_dest_rd_atomic,
                    name_of_status(card::Syndrome::remote_invalid_request)),
        read_depth_fix};
}

Diagnosis Wording::explain(const incident::ReceiveTooShort& receive) const {
    constexpr std::uint64_t grh = 40;
    const bool lacks_only_grh = receive.datagram && receive.message_bytes <= receive.receive_bytes;
    return {lacks_only_grh ? "no-room-for-grh" : "short-receive",
            fmt::format("{} has room for {}, but {} brought {}{}{}: status 1 (LOC_LEN_ERR) at the receiver",
                        request(receive.receive), count_of(receive.receive_bytes, "byte"),
                        request(receive.request), receive.is_whole ? "" : "more than ", receive.message_bytes,
                        receive.datagram ? fmt::format(", which needs {}", receive.message_bytes + grh) : ""),
            receive.datagram
                ? "a UD receive keeps its first 40 bytes for the GRH, even if none comes: add them"
                : "post receives as long as the longest message"};
}

}  // namespace hcasim::host
