#include "test/kit/queue_pair.h"

#include <initializer_list>

namespace kit {

ibv_qp* create_qp(ibv_pd* pd, ibv_cq* cq, ibv_qp_type type, const ibv_qp_cap& capabilities, ibv_srq* srq) {
    ibv_qp_init_attr shape{nullptr, cq, cq, srq, capabilities, type, 0};
    return ibv_create_qp(pd, &shape);
}

ibv_qp_attr attributes_towards(std::uint16_t lid, std::uint32_t qpn) {
    ibv_qp_attr attributes{};
    attributes.port_num = attributes.ah_attr.port_num = 1;
    attributes.qkey = qkey;
    attributes.qp_access_flags = remote_access;
    attributes.ah_attr.dlid = lid;
    attributes.path_mtu = IBV_MTU_2048;
    attributes.dest_qp_num = qpn;
    attributes.max_rd_atomic = attributes.max_dest_rd_atomic = 16;
    attributes.min_rnr_timer = 1;
    attributes.timeout = 14;
    attributes.retry_cnt = attributes.rnr_retry = 7;
    return attributes;
}

int required_mask(ibv_qp_type type, ibv_qp_state state) {
    const bool responds = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV;
    const bool retries = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND;
    int mask = IBV_QP_STATE;
    if (state == IBV_QPS_INIT) {
        mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT | (type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    } else if (state == IBV_QPS_RTR && type != IBV_QPT_UD) {
        mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
        mask |= responds ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0;
    } else if (state == IBV_QPS_RTS) {
        mask |= IBV_QP_SQ_PSN | (responds || retries ? IBV_QP_TIMEOUT : 0);
        mask |= retries ? IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC : 0;
    }
    return mask;
}

int bring_up(ibv_qp* qp, ibv_qp_attr attributes, ibv_qp_state goal) {
    int error = 0;
    for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
        if (error == 0 && qp->state < state && state <= goal) {
            attributes.qp_state = state;
            error = ibv_modify_qp(qp, &attributes, required_mask(qp->qp_type, state));
        }
    }
    return error;
}

int move_to(ibv_qp* qp, ibv_qp_state state) {
    ibv_qp_attr attributes{};
    attributes.qp_state = state;
    return ibv_modify_qp(qp, &attributes, IBV_QP_STATE);
}

}  // namespace kit
