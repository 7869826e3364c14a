#include "host/kernel/uverbs/qp_checks.h"

#include <infiniband/verbs.h>

#include <fstream>

#include "host/diagnoses/wording.h"
#include "host/kernel/uverbs/path_checks.h"
#include "host/kernel/uverbs/qp_transitions.h"
#include "host/kernel/uverbs/reasons.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::host {
namespace {

bool names(const ib_uverbs_modify_qp& request, std::uint32_t flag) {
    return (request.attr_mask & flag) != 0;
}

bool may_use_raw_network(pid_t pid) {
    constexpr int cap_net_raw = 13;
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    std::uint64_t capabilities = 0;
    for (std::string word; status >> word;) {
        if (word == "CapEff:") {
            status >> std::hex >> capabilities;
        }
    }
    return (capabilities >> cap_net_raw & 1) != 0;
}

void check_transition(const KernelQp& qp, model::QpState from, const ib_uverbs_modify_qp& request) {
    const std::uint32_t mask = request.attr_mask;
    const auto state = static_cast<std::uint8_t>(from);
    const std::uint8_t goal = names(request, IBV_QP_STATE) ? request.qp_state : state;
    enforce(Objection().unless_within("qp_state", goal, IBV_QPS_RESET, IBV_QPS_ERR));
    require(!names(request, IBV_QP_CUR_STATE) || request.cur_qp_state == state, EINVAL,
            "cur_qp_state is {}, but the QP is in {}, which is {}", request.cur_qp_state,
            name_of_qp_state(state), state);
    const auto to = static_cast<model::QpState>(goal);
    if (!is_valid_transition(qp.shape.service, from, to, mask)) {
        const std::optional<TransitionRule> found = transition_rule(qp.shape.service, from, to);
        const TransitionRule rule = found.value_or(TransitionRule{});
        refuse_for(qp.adapter, EINVAL,
                   incident::TransitionRefused{{qp.adapter.lid, qp.qpn.get()},
                                               state,
                                               goal,
                                               found.has_value(),
                                               rule.required & ~mask,
                                               mask & ~(rule.required | rule.optional | IBV_QP_STATE)});
    }
}

void check_qp_limits(const ib_uverbs_modify_qp& request, const card::FamilyLimits& own) {
    namespace limits = card::limits;
    const auto limit = [&](std::uint32_t flag, const char* field, std::uint32_t value, std::uint32_t most) {
        enforce(Objection().unless_within(field, names(request, flag) ? value : 0, 0, most));
    };
    limit(IBV_QP_PKEY_INDEX, "pkey_index", request.pkey_index, limits::pkey_table_length - 1);
    limit(IBV_QP_ALT_PATH, "alt_pkey_index", request.alt_pkey_index, limits::pkey_table_length - 1);
    limit(IBV_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", request.max_rd_atomic, own.max_qp_init_rd_atom);
    limit(IBV_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic", request.max_dest_rd_atomic,
          limits::max_qp_rd_atom);
    // The kernel gets one byte of it, so a number of bytes arrives as 0.
    require(!names(request, IBV_QP_PATH_MTU) ||
                (request.path_mtu >= IBV_MTU_256 && request.path_mtu <= IBV_MTU_4096),
            EINVAL, "path_mtu has the low byte {}, but must be from IBV_MTU_256 (1) to IBV_MTU_4096 (5)",
            request.path_mtu);
}

}  // namespace

void check_qp_change(UverbsCommand& command, const KernelQp& qp, model::QpState from,
                     const ib_uverbs_modify_qp& request) {
    constexpr std::uint32_t controlled_qkey = 1U << 31;
    if (names(request, IBV_QP_PORT)) {
        enforce(verb_checks::port(request.port_num));
    }
    if (names(request, IBV_QP_QKEY) && (request.qkey & controlled_qkey) != 0) {
        require(may_use_raw_network(command.caller().memory->pid()), EPERM,
                "qkey is {:#x}, and one over {:#x} needs CAP_NET_RAW", request.qkey, controlled_qkey - 1);
    }
    // Linux looks at the paths first, but those of a wrong mask were never meant to be set.
    check_transition(qp, from, request);
    if (names(request, IBV_QP_AV)) {
        check_path(command, qp, "ah_attr.", request.dest);
    }
    if (names(request, IBV_QP_ALT_PATH)) {
        require(!qp.adapter.is_ethernet(), EINVAL,
                "attr_mask names alt_ah_attr, but an Ethernet port has no alternate path");
        enforce(verb_checks::port(request.alt_port_num, "alt_port_num"));
        check_path(command, qp, "alt_ah_attr.", request.alt_dest);
    }
    check_qp_limits(request, qp.adapter.driver.traits.limits);
}

void review_qp_change(const KernelAdapter& adapter, const ib_uverbs_modify_qp& request) {
    constexpr const char* verb = "ibv_modify_qp";
    const auto fit = [&](std::uint32_t flag, const char* field, std::uint32_t value, int bits) {
        report_overflow(adapter, verb, field, names(request, flag) ? value : 0, (1U << bits) - 1);
    };
    fit(IBV_QP_TIMEOUT, "timeout", request.timeout, 5);
    fit(IBV_QP_RETRY_CNT, "retry_cnt", request.retry_cnt, 3);
    fit(IBV_QP_RNR_RETRY, "rnr_retry", request.rnr_retry, 3);
    fit(IBV_QP_MIN_RNR_TIMER, "min_rnr_timer", request.min_rnr_timer, 5);
    fit(IBV_QP_RQ_PSN, "rq_psn", request.rq_psn, 24);
    fit(IBV_QP_SQ_PSN, "sq_psn", request.sq_psn, 24);
    fit(IBV_QP_DEST_QPN, "dest_qp_num", request.dest_qp_num, 24);
    fit(IBV_QP_ALT_PATH, "alt_timeout", request.alt_timeout, 5);

    // Programs often give a QP the flags of their regions, which does no harm.
    constexpr std::uint32_t access_flags = (2 * IBV_ACCESS_HUGETLB - 1) | IBV_ACCESS_OPTIONAL_RANGE;
    if (names(request, IBV_QP_ACCESS_FLAGS) && (request.qp_access_flags & ~access_flags) != 0) {
        report_bad_value(adapter, verb,
                         fmt::format("qp_access_flags has the bits {:#x}, which are no ibv_access_flags",
                                     request.qp_access_flags & ~access_flags));
    }
    if (names(request, IBV_QP_PATH_MIG_STATE) && request.path_mig_state > IBV_MIG_ARMED) {
        report_bad_value(
            adapter, verb,
            fmt::format("path_mig_state is {}, over the limit of 2 (IBV_MIG_ARMED)", request.path_mig_state));
    }
    if (names(request, IBV_QP_AV)) {
        review_path(adapter, verb, "ah_attr.", request.dest);
    }
    if (names(request, IBV_QP_ALT_PATH)) {
        review_path(adapter, verb, "alt_ah_attr.", request.alt_dest);
    }
}

}  // namespace hcasim::host
