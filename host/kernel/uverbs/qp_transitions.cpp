#include "host/kernel/uverbs/qp_transitions.h"

#include <infiniband/verbs.h>

#include <array>

namespace hcasim::host {
namespace {

using QpState = model::QpState;

struct TransitionRow {
    QpState from;
    QpState to;
    TransitionRule ud;
    TransitionRule uc;
    TransitionRule rc;
};

constexpr std::uint32_t ud_binding = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
constexpr std::uint32_t connected_binding = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
constexpr std::uint32_t peer_attributes = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
constexpr std::uint32_t responder_attributes = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
constexpr std::uint32_t requester_attributes =
    IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
constexpr std::uint32_t rtr_options = IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX;
constexpr std::uint32_t ud_rts_options = IBV_QP_CUR_STATE | IBV_QP_QKEY;
constexpr std::uint32_t uc_rts_options =
    IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE;
constexpr std::uint32_t rc_rts_options = uc_rts_options | IBV_QP_MIN_RNR_TIMER;
constexpr std::uint32_t uc_sqd_options = rtr_options | IBV_QP_AV | IBV_QP_PATH_MIG_STATE;
constexpr std::uint32_t rc_sqd_options =
    uc_sqd_options | IBV_QP_PORT | requester_attributes | responder_attributes;
constexpr TransitionRule drain_rule{0, IBV_QP_EN_SQD_ASYNC_NOTIFY};

constexpr std::array<TransitionRow, 9> transition_table{{
    {QpState::reset, QpState::init, {ud_binding, 0}, {connected_binding, 0}, {connected_binding, 0}},
    {QpState::init, QpState::init, {0, ud_binding}, {0, connected_binding}, {0, connected_binding}},
    {QpState::init,
     QpState::rtr,
     {0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
     {peer_attributes, rtr_options},
     {peer_attributes | responder_attributes, rtr_options}},
    {QpState::rtr,
     QpState::rts,
     {IBV_QP_SQ_PSN, ud_rts_options},
     {IBV_QP_SQ_PSN, uc_rts_options},
     {IBV_QP_SQ_PSN | requester_attributes, rc_rts_options}},
    {QpState::rts, QpState::rts, {0, ud_rts_options}, {0, uc_rts_options}, {0, rc_rts_options}},
    {QpState::rts, QpState::sqd, drain_rule, drain_rule, drain_rule},
    {QpState::sqd, QpState::rts, {0, ud_rts_options}, {0, uc_rts_options}, {0, rc_rts_options}},
    {QpState::sqd,
     QpState::sqd,
     {0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
     {0, uc_sqd_options},
     {0, rc_sqd_options}},
    {QpState::sqe, QpState::rts, {0, ud_rts_options}, {0, IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS}, {0, 0}},
}};

}  // namespace

std::uint32_t ignored_attributes(model::Service service) {
    if (service == model::Service::xrc_target) {
        return requester_attributes & ~IBV_QP_TIMEOUT;
    }
    return service == model::Service::xrc_initiator ? responder_attributes : 0;
}

std::optional<TransitionRule> transition_rule(model::Service service, QpState from, QpState to) {
    const std::uint32_t ignored = ignored_attributes(service);
    if (to == QpState::reset || (to == QpState::error && from != QpState::reset)) {
        return TransitionRule{0, ignored};
    }
    for (const TransitionRow& row : transition_table) {
        if (row.from == from && row.to == to) {
            if (service == model::Service::ud) {
                return row.ud;
            }
            return service == model::Service::uc
                       ? row.uc
                       : TransitionRule{row.rc.required & ~ignored, row.rc.optional | ignored};
        }
    }
    return std::nullopt;
}

bool is_valid_transition(model::Service service, QpState from, QpState to, std::uint32_t mask) {
    const std::optional<TransitionRule> rule = transition_rule(service, from, to);
    return rule && (mask & rule->required) == rule->required &&
           (mask & ~(rule->required | rule->optional | IBV_QP_STATE)) == 0;
}

}  // namespace hcasim::host
