#include "host/kernel/uverbs/qp_attributes.h"

#include <infiniband/verbs.h>

#include <algorithm>

#include "host/kernel/driver/adapter.h"

namespace hcasim::host {

void merge_qp_attributes(const ib_uverbs_modify_qp& request, ib_uverbs_query_qp_resp& attributes) {
    constexpr std::uint32_t remote_rights =
        IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
    const auto take = [&](std::uint32_t flag, auto& field, auto value) {
        if ((request.attr_mask & flag) != 0) {
            field = static_cast<std::remove_reference_t<decltype(field)>>(value);
        }
    };
    take(IBV_QP_ACCESS_FLAGS, attributes.qp_access_flags, request.qp_access_flags & remote_rights);
    take(IBV_QP_PKEY_INDEX, attributes.pkey_index, request.pkey_index);
    take(IBV_QP_PORT, attributes.port_num, request.port_num);
    take(IBV_QP_QKEY, attributes.qkey, request.qkey);
    take(IBV_QP_AV, attributes.dest, request.dest);
    take(IBV_QP_PATH_MTU, attributes.path_mtu, request.path_mtu);
    take(IBV_QP_TIMEOUT, attributes.timeout, request.timeout & 31);
    take(IBV_QP_RETRY_CNT, attributes.retry_cnt, request.retry_cnt & 7);
    take(IBV_QP_RNR_RETRY, attributes.rnr_retry, request.rnr_retry & 7);
    take(IBV_QP_MIN_RNR_TIMER, attributes.min_rnr_timer, request.min_rnr_timer & 31);
    take(IBV_QP_RQ_PSN, attributes.rq_psn, request.rq_psn & card::mask_24_bits);
    take(IBV_QP_SQ_PSN, attributes.sq_psn, request.sq_psn & card::mask_24_bits);
    take(IBV_QP_DEST_QPN, attributes.dest_qp_num, request.dest_qp_num & card::mask_24_bits);
    take(IBV_QP_MAX_QP_RD_ATOMIC, attributes.max_rd_atomic, card::ceil_pow2(request.max_rd_atomic));
    take(IBV_QP_MAX_DEST_RD_ATOMIC, attributes.max_dest_rd_atomic,
         request.max_dest_rd_atomic == 0 ? 0 : card::ceil_pow2(request.max_dest_rd_atomic));
    take(IBV_QP_PATH_MIG_STATE, attributes.path_mig_state, request.path_mig_state);
    take(IBV_QP_ALT_PATH, attributes.alt_dest, request.alt_dest);
    take(IBV_QP_ALT_PATH, attributes.alt_pkey_index, request.alt_pkey_index);
    take(IBV_QP_ALT_PATH, attributes.alt_port_num, request.alt_port_num);
    take(IBV_QP_ALT_PATH, attributes.alt_timeout, request.alt_timeout & 31);
}

model::QpAttributes to_firmware(const ib_uverbs_query_qp_resp& attributes) {
    const ib_uverbs_qp_dest& path = attributes.dest;
    model::QpAttributes result;
    // mlx4_ib has no other way to tell the card of a depth of 0.
    result.access = attributes.max_dest_rd_atomic != 0 ? attributes.qp_access_flags
                                                       : attributes.qp_access_flags & IBV_ACCESS_REMOTE_WRITE;
    result.pkey_index = static_cast<std::uint8_t>(attributes.pkey_index);
    result.qkey = attributes.qkey;
    result.path.dlid = path.dlid;
    result.path.service_level = path.sl & 15;
    result.path.global = path.is_global != 0;
    std::copy(std::begin(path.dgid), std::end(path.dgid), result.path.dgid.begin());
    result.path.flow_label = path.flow_label & 0xfffff;
    result.path.traffic_class = path.traffic_class;
    result.path.hop_limit = path.hop_limit;
    result.path.gid_index = path.sgid_index;
    if (attributes.path_mtu != 0) {
        result.mtu = mtu_bytes(attributes.path_mtu);
    }
    result.remote_qpn = attributes.dest_qp_num;
    result.receive_psn = attributes.rq_psn;
    result.send_psn = attributes.sq_psn;
    result.max_rd_atomic = attributes.max_rd_atomic;
    result.max_dest_rd_atomic = attributes.max_dest_rd_atomic;
    result.min_rnr_timer = attributes.min_rnr_timer;
    result.timeout = attributes.timeout;
    result.retry_count = attributes.retry_cnt;
    result.rnr_retry = attributes.rnr_retry;
    return result;
}

}  // namespace hcasim::host
