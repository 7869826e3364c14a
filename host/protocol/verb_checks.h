// What a driver refuses before it asks the kernel. Our provider refuses by these checks, and the preload
// explains by them what a stock driver has refused.
#pragma once

#include <infiniband/verbs.h>

#include "hcasim/card/limits.h"
#include "host/protocol/objection.h"

namespace hcasim::verb_checks {

// Among a context's dev_caps. No real kernel sets it: it spares our provider a query of the port.
inline constexpr std::uint32_t ethernet_capability = 1U << 30;

inline Objection port(std::uint32_t number, const char* field = "port_num") {
    return Objection().unless(number == 1, EINVAL, "%s is %u, but the adapter's only port is 1", field,
                              number);
}

inline Objection address(const ibv_ah_attr& path, bool is_ethernet) {
    return port(path.port_num)
        .unless(path.is_global != 0 || !is_ethernet, EINVAL,
                "is_global is 0, but an Ethernet port sends by GID");
}

inline Objection cq_size(long long entries) {
    return Objection().unless_within("cqe", entries, 1, card::limits::max_cqe);
}

inline Objection extended_cq(const ibv_cq_init_attr_ex& asked, const card::FamilyLimits& limits) {
    constexpr std::uint64_t timestamp = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP;
    constexpr std::uint64_t displaced = IBV_WC_EX_WITH_SLID | IBV_WC_EX_WITH_SL;
    if (limits.has_newer_verbs) {
        return cq_size(asked.cqe);
    }
    return cq_size(asked.cqe)
        .unless((asked.comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) == 0, EINVAL,
                "comp_mask names parent_domain, but the card has no parent domains; --profile cx5-edr has")
        .unless_among("comp_mask", asked.comp_mask, IBV_CQ_INIT_ATTR_MASK_FLAGS)
        .unless_among("flags", asked.comp_mask != 0 ? asked.flags : 0, IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
                      EOPNOTSUPP)
        .unless_among("wc_flags", asked.wc_flags, IBV_WC_STANDARD_FLAGS | timestamp, EOPNOTSUPP)
        .unless((asked.wc_flags & timestamp) == 0 || (asked.wc_flags & displaced) == 0, EOPNOTSUPP,
                "wc_flags asks for the SLID or the SL, whose place in a CQE the timestamp takes");
}

inline Objection cq_change(const ibv_modify_cq_attr& asked) {
    return Objection().unless_among("attr_mask", asked.attr_mask, IBV_CQ_ATTR_MODERATE);
}

inline Objection clock_query(const ibv_values_ex& asked) {
    return Objection().unless_among("comp_mask", asked.comp_mask, IBV_VALUES_MASK_RAW_CLOCK);
}

inline Objection srq_size(std::uint32_t max_wr, std::uint32_t max_sge, const card::FamilyLimits& limits) {
    return Objection()
        .unless_within("max_wr", max_wr, 0, limits.max_srq_wr)
        .unless_within("max_sge", max_sge, 0, card::limits::max_srq_sge);
}

inline bool asks_for_xrc(const ibv_srq_init_attr_ex& asked) {
    return (asked.comp_mask & IBV_SRQ_INIT_ATTR_TYPE) != 0 && asked.srq_type != IBV_SRQT_BASIC;
}

// For a pointer that counts only with its flag in comp_mask.
inline void need(Objection& objection, const char* field, const void* pointer, std::uint32_t its_flag) {
    objection.unless(its_flag != 0, EINVAL, "comp_mask lacks the flag for %s, which is needed", field)
        .unless(pointer != nullptr, EINVAL, "%s is NULL", field);
}

inline Objection extended_srq(const ibv_srq_init_attr_ex& asked, const card::FamilyLimits& limits) {
    Objection objection = srq_size(asked.attr.max_wr, asked.attr.max_sge, limits);
    need(objection, "pd", asked.pd, asked.comp_mask & IBV_SRQ_INIT_ATTR_PD);
    if (asks_for_xrc(asked)) {
        objection.unless(asked.srq_type == IBV_SRQT_XRC, EOPNOTSUPP,
                         "srq_type is %d, but the card has only IBV_SRQT_BASIC and IBV_SRQT_XRC",
                         asked.srq_type);
        need(objection, "xrcd", asked.xrcd, asked.comp_mask & IBV_SRQ_INIT_ATTR_XRCD);
        need(objection, "cq", asked.cq, asked.comp_mask & IBV_SRQ_INIT_ATTR_CQ);
    }
    return objection;
}

inline Objection srq_number(bool is_xrc) {
    return Objection().unless(is_xrc, EOPNOTSUPP, "only an SRQ whose srq_type is IBV_SRQT_XRC has a number");
}

inline Objection qp_size(const ibv_qp_cap& asked, bool datagram, const card::FamilyLimits& limits) {
    return Objection()
        .unless_within("cap.max_send_wr", asked.max_send_wr, 0, limits.max_qp_wr)
        .unless_within("cap.max_recv_wr", asked.max_recv_wr, 0, limits.max_qp_wr)
        .unless_within("cap.max_send_sge", asked.max_send_sge, 0, limits.max_sge)
        .unless_within("cap.max_recv_sge", asked.max_recv_sge, 0, limits.max_sge)
        .unless_within("cap.max_inline_data", asked.max_inline_data, 0,
                       datagram ? limits.max_inline_datagram : limits.max_inline_connected);
}

inline Objection& qp_type(Objection& objection, int type) {
    return objection
        .unless(type != IBV_QPT_RAW_PACKET && type != IBV_QPT_DRIVER, EOPNOTSUPP,
                "qp_type is %d, but there are no raw packet or driver-specific QPs here", type)
        .unless((type >= IBV_QPT_RC && type <= IBV_QPT_UD) || type == IBV_QPT_XRC_SEND ||
                    type == IBV_QPT_XRC_RECV,
                EINVAL, "qp_type is %d, which is none of IBV_QPT_RC, _UC, _UD, _XRC_SEND and _XRC_RECV",
                type);
}

inline Objection& qp_flags(Objection& objection, std::uint32_t flags) {
    constexpr std::uint32_t of_other_cards = IBV_QP_CREATE_SCATTER_FCS | IBV_QP_CREATE_CVLAN_STRIPPING |
                                             IBV_QP_CREATE_SOURCE_QPN | IBV_QP_CREATE_PCI_WRITE_END_PADDING;
    constexpr std::uint32_t offered = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
    return objection
        .unless((flags & IBV_QP_CREATE_SOURCE_QPN) == 0, EOPNOTSUPP,
                "create_flags names source_qpn, which the card lacks")
        .unless_among("create_flags", flags, offered,
                      (flags & ~(offered | of_other_cards)) != 0 ? EINVAL : EOPNOTSUPP);
}

inline ibv_qp_init_attr_ex extended(ibv_pd* pd, const ibv_qp_init_attr& plain) {
    ibv_qp_init_attr_ex asked{};
    asked.qp_context = plain.qp_context;
    asked.send_cq = plain.send_cq;
    asked.recv_cq = plain.recv_cq;
    asked.srq = plain.srq;
    asked.cap = plain.cap;
    asked.qp_type = plain.qp_type;
    asked.sq_sig_all = plain.sq_sig_all;
    asked.comp_mask = IBV_QP_INIT_ATTR_PD;
    asked.pd = pd;
    return asked;
}

inline Objection new_qp(const ibv_qp_init_attr_ex& asked, const card::FamilyLimits& limits,
                        bool offers_extended_post_send) {
    constexpr std::uint32_t known = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD |
                                    IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_MAX_TSO_HEADER |
                                    IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    const auto has = [&](std::uint32_t flags) { return asked.comp_mask & flags; };
    Objection objection = qp_size(asked.cap, asked.qp_type == IBV_QPT_UD, limits);
    objection
        .unless(has(IBV_QP_INIT_ATTR_RX_HASH | IBV_QP_INIT_ATTR_IND_TABLE) == 0,
                asked.qp_type == IBV_QPT_RAW_PACKET ? EOPNOTSUPP : EINVAL,
                "comp_mask names rx_hash_conf or rwq_ind_tbl, which are for raw packet QPs")
        .unless(has(IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) == 0 || offers_extended_post_send, EOPNOTSUPP,
                "comp_mask names send_ops_flags, but the card has no ibv_wr_* interface")
        .unless_among("comp_mask", asked.comp_mask, known, EOPNOTSUPP);
    qp_type(objection, asked.qp_type);
    qp_flags(objection, has(IBV_QP_INIT_ATTR_CREATE_FLAGS) != 0 ? asked.create_flags : 0);
    if (asked.qp_type == IBV_QPT_XRC_RECV) {
        need(objection, "xrcd", asked.xrcd, has(IBV_QP_INIT_ATTR_XRCD));
        return objection;
    }
    need(objection, "pd", asked.pd, has(IBV_QP_INIT_ATTR_PD));
    return objection.unless(asked.send_cq != nullptr, EINVAL, "send_cq is NULL")
        .unless(asked.recv_cq != nullptr || asked.qp_type == IBV_QPT_XRC_SEND, EINVAL, "recv_cq is NULL");
}

// `known` is narrower in the kernel than in libibverbs.
inline Objection qp_mask(std::uint32_t mask, std::uint32_t known = IBV_QP_RATE_LIMIT - 1) {
    return Objection()
        .unless((mask & ~known) != IBV_QP_RATE_LIMIT, EOPNOTSUPP,
                "attr_mask names rate_limit, which the card lacks")
        .unless_among("attr_mask", mask, known, EOPNOTSUPP);
}

inline Objection xrc_domain(const ibv_xrcd_init_attr& asked) {
    constexpr std::uint32_t needed = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS;
    return Objection()
        .unless_among("comp_mask", asked.comp_mask, needed, EOPNOTSUPP)
        .unless(asked.comp_mask == needed, EINVAL, "comp_mask must name both fd and oflags");
}

inline Objection qp_opening(const ibv_qp_open_attr& asked) {
    constexpr std::uint32_t needed = IBV_QP_OPEN_ATTR_NUM | IBV_QP_OPEN_ATTR_XRCD | IBV_QP_OPEN_ATTR_TYPE;
    return Objection()
        .unless_among("comp_mask", asked.comp_mask, needed | IBV_QP_OPEN_ATTR_CONTEXT, EOPNOTSUPP)
        .unless((asked.comp_mask & needed) == needed, EINVAL, "comp_mask must name qp_num, xrcd and qp_type")
        .unless(asked.qp_type == IBV_QPT_XRC_RECV, EINVAL,
                "qp_type is %d, but only IBV_QPT_XRC_RECV can be opened", asked.qp_type);
}

}  // namespace hcasim::verb_checks
