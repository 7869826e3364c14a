#include "provider/qp_marshalling.h"

#include <cstring>
#include <type_traits>

namespace hcasim::provider {
namespace {

ib_uverbs_qp_dest to_kernel_path(const ibv_ah_attr& from) {
    ib_uverbs_qp_dest to{};
    std::memcpy(to.dgid, from.grh.dgid.raw, sizeof to.dgid);
    to.flow_label = from.grh.flow_label;
    to.sgid_index = from.grh.sgid_index;
    to.hop_limit = from.grh.hop_limit;
    to.traffic_class = from.grh.traffic_class;
    to.dlid = from.dlid;
    to.sl = from.sl;
    to.src_path_bits = from.src_path_bits;
    to.static_rate = from.static_rate;
    to.is_global = from.is_global;
    to.port_num = from.port_num;
    return to;
}

ibv_ah_attr to_verbs_path(const ib_uverbs_qp_dest& from) {
    ibv_ah_attr to{};
    std::memcpy(to.grh.dgid.raw, from.dgid, sizeof from.dgid);
    to.grh.flow_label = from.flow_label;
    to.grh.sgid_index = from.sgid_index;
    to.grh.hop_limit = from.hop_limit;
    to.grh.traffic_class = from.traffic_class;
    to.dlid = from.dlid;
    to.sl = from.sl;
    to.src_path_bits = from.src_path_bits;
    to.static_rate = from.static_rate;
    to.is_global = from.is_global;
    to.port_num = from.port_num;
    return to;
}

}  // namespace

ib_uverbs_modify_qp to_modify_request(const ibv_qp_attr& attributes, int mask) {
    ib_uverbs_modify_qp request{};
    request.attr_mask = static_cast<std::uint32_t>(mask);
    const auto take = [&](int flag, auto& field, const auto& value) {
        if ((mask & flag) != 0) {
            field = static_cast<std::remove_reference_t<decltype(field)>>(value);
        }
    };
    take(IBV_QP_STATE, request.qp_state, attributes.qp_state);
    take(IBV_QP_CUR_STATE, request.cur_qp_state, attributes.cur_qp_state);
    take(IBV_QP_EN_SQD_ASYNC_NOTIFY, request.en_sqd_async_notify, attributes.en_sqd_async_notify);
    take(IBV_QP_ACCESS_FLAGS, request.qp_access_flags, attributes.qp_access_flags);
    take(IBV_QP_PKEY_INDEX, request.pkey_index, attributes.pkey_index);
    take(IBV_QP_PORT, request.port_num, attributes.port_num);
    take(IBV_QP_QKEY, request.qkey, attributes.qkey);
    take(IBV_QP_PATH_MTU, request.path_mtu, attributes.path_mtu);
    take(IBV_QP_TIMEOUT, request.timeout, attributes.timeout);
    take(IBV_QP_RETRY_CNT, request.retry_cnt, attributes.retry_cnt);
    take(IBV_QP_RNR_RETRY, request.rnr_retry, attributes.rnr_retry);
    take(IBV_QP_RQ_PSN, request.rq_psn, attributes.rq_psn);
    take(IBV_QP_MAX_QP_RD_ATOMIC, request.max_rd_atomic, attributes.max_rd_atomic);
    take(IBV_QP_ALT_PATH, request.alt_pkey_index, attributes.alt_pkey_index);
    take(IBV_QP_ALT_PATH, request.alt_port_num, attributes.alt_port_num);
    take(IBV_QP_ALT_PATH, request.alt_timeout, attributes.alt_timeout);
    take(IBV_QP_MIN_RNR_TIMER, request.min_rnr_timer, attributes.min_rnr_timer);
    take(IBV_QP_SQ_PSN, request.sq_psn, attributes.sq_psn);
    take(IBV_QP_MAX_DEST_RD_ATOMIC, request.max_dest_rd_atomic, attributes.max_dest_rd_atomic);
    take(IBV_QP_PATH_MIG_STATE, request.path_mig_state, attributes.path_mig_state);
    take(IBV_QP_DEST_QPN, request.dest_qp_num, attributes.dest_qp_num);
    if ((mask & IBV_QP_AV) != 0) {
        request.dest = to_kernel_path(attributes.ah_attr);
    }
    if ((mask & IBV_QP_ALT_PATH) != 0) {
        request.alt_dest = to_kernel_path(attributes.alt_ah_attr);
    }
    return request;
}

ibv_qp_attr to_qp_attributes(const ib_uverbs_query_qp_resp& response) {
    ibv_qp_attr attributes{};
    attributes.qp_state = static_cast<ibv_qp_state>(response.qp_state);
    attributes.cur_qp_state = static_cast<ibv_qp_state>(response.cur_qp_state);
    attributes.qp_access_flags = response.qp_access_flags;
    attributes.pkey_index = response.pkey_index;
    attributes.port_num = response.port_num;
    attributes.qkey = response.qkey;
    attributes.path_mtu = static_cast<ibv_mtu>(response.path_mtu);
    attributes.timeout = response.timeout;
    attributes.retry_cnt = response.retry_cnt;
    attributes.rnr_retry = response.rnr_retry;
    attributes.rq_psn = response.rq_psn;
    attributes.max_rd_atomic = response.max_rd_atomic;
    attributes.alt_pkey_index = response.alt_pkey_index;
    attributes.alt_port_num = response.alt_port_num;
    attributes.alt_timeout = response.alt_timeout;
    attributes.min_rnr_timer = response.min_rnr_timer;
    attributes.sq_psn = response.sq_psn;
    attributes.max_dest_rd_atomic = response.max_dest_rd_atomic;
    attributes.path_mig_state = static_cast<ibv_mig_state>(response.path_mig_state);
    attributes.dest_qp_num = response.dest_qp_num;
    attributes.sq_draining = response.sq_draining;
    attributes.ah_attr = to_verbs_path(response.dest);
    attributes.alt_ah_attr = to_verbs_path(response.alt_dest);
    return attributes;
}

}  // namespace hcasim::provider
