// Every field of a QP's attributes that can be wrong. Any value is right in qp_context, sq_sig_all,
// en_sqd_async_notify, hop_limit and traffic_class, and the card ignores max_tso_header.
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "test/system/refusals/guest/bench.h"

namespace refused {
namespace {

int create_qp(void (*spoil)(ibv_qp_init_attr_ex&)) {
    ibv_qp_init_attr_ex shape{};
    shape.send_cq = shape.recv_cq = bench().cq;
    shape.cap = {4, 4, 1, 1, 0};
    shape.qp_type = IBV_QPT_RC;
    shape.comp_mask = IBV_QP_INIT_ATTR_PD;
    shape.pd = bench().pd;
    spoil(shape);
    return error_of(ibv_create_qp_ex(bench().context, &shape));
}

// A copy whose handle names nothing, as a destroyed object's does.
template <typename Object>
Object* stale(const Object* object, std::uint32_t handle) {
    static std::array<Object, 8> copy{};  // with room for the driver's part
    copy[0] = *object;
    copy[0].handle = handle;
    return copy.data();
}

ibv_srq* make_xrc_srq() {
    ibv_srq_init_attr_ex shape{};
    shape.attr = {4, 1, 0};
    shape.comp_mask =
        IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD | IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ;
    shape.srq_type = IBV_SRQT_XRC;
    shape.pd = bench().pd;
    shape.xrcd = bench().make_xrcd();
    shape.cq = bench().cq;
    return ibv_create_srq_ex(bench().context, &shape);
}

int connect(void (*spoil)(ibv_qp_attr&)) {
    ibv_qp_attr attributes = bench().attributes();
    spoil(attributes);
    return kit::bring_up(bench().make_qp(), attributes);
}

template <int mask>
int change(void (*spoil)(ibv_qp_attr&)) {
    ibv_qp* qp = bench().make_qp();
    ibv_qp_attr attributes = bench().attributes();
    REQUIRE(kit::bring_up(qp, attributes) == 0);
    spoil(attributes);
    return ibv_modify_qp(qp, &attributes, mask);
}

int set_qkey_without_privilege() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, 2> none{};
    REQUIRE(syscall(SYS_capset, &header, none.data()) == 0);
    ibv_qp_attr attributes = bench().attributes();
    attributes.qkey = 0x80010000;
    return kit::bring_up(bench().make_qp(IBV_QPT_UD), attributes);
}

template <typename Enum>
void set_number(Enum& field, int number) {
    static_assert(sizeof field == sizeof number);
    __builtin_memcpy(&field, &number, sizeof field);
}

GUEST_CASE(new_qps) {
    check(
        "ibv_create_qp",
        {
            {EINVAL, "cap.max_send_wr is 16384, over the limit of 16351",
             SPOILT(create_qp, a.cap.max_send_wr = 16384)},
            {EINVAL, "cap.max_recv_wr is 16352, over the limit of 16351",
             SPOILT(create_qp, a.cap.max_recv_wr = 16352)},
            {EINVAL, "cap.max_send_sge is 33, over the limit of 32",
             SPOILT(create_qp, a.cap.max_send_sge = 33)},
            {EINVAL, "cap.max_recv_sge is 33, over the limit of 32",
             SPOILT(create_qp, a.cap.max_recv_sge = 33)},
            {EINVAL, "cap.max_inline_data is 929, over the limit of 928",
             SPOILT(create_qp, a.cap.max_inline_data = 929)},
            {EINVAL, "cap.max_inline_data is 2000, over the limit of 900",
             SPOILT(create_qp, a.cap.max_inline_data = 2000; a.qp_type = IBV_QPT_UD)},
            {EINVAL, "qp_type is 0", SPOILT(create_qp, set_number(a.qp_type, 0))},
            {EOPNOTSUPP, "qp_type is 8", SPOILT(create_qp, a.qp_type = IBV_QPT_RAW_PACKET)},
            {EINVAL, "send_cq is NULL", SPOILT(create_qp, a.send_cq = nullptr), true},
            {EINVAL, "recv_cq is NULL", SPOILT(create_qp, a.recv_cq = nullptr), true},
            {ENOENT, "send_cq has been destroyed", SPOILT(create_qp, a.send_cq = stale(a.send_cq, 999))},
            {EINVAL, "recv_cq has been destroyed",
             SPOILT(create_qp, a.recv_cq = stale(a.recv_cq, a.pd->handle))},
            {ENOENT, "pd has been destroyed", SPOILT(create_qp, a.pd = stale(a.pd, 999))},
            {EINVAL, "srq is an XRC SRQ", SPOILT(create_qp, a.srq = make_xrc_srq())},
            {EINVAL, "comp_mask lacks the flag for pd", SPOILT(create_qp, a.comp_mask = 0)},
            {EINVAL, "comp_mask lacks the flag for xrcd", SPOILT(create_qp, a.qp_type = IBV_QPT_XRC_RECV)},
            {EOPNOTSUPP, "comp_mask has the bits 0x1000", SPOILT(create_qp, a.comp_mask |= 0x1000)},
            {EOPNOTSUPP, "create_flags has the bits 0x100,",
             SPOILT(create_qp, a.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
                    a.create_flags = IBV_QP_CREATE_SCATTER_FCS)},
            {EINVAL, "create_flags has the bits 0x10000",
             SPOILT(create_qp, a.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS; a.create_flags = 0x10000)},
            {EOPNOTSUPP, "source_qpn",
             SPOILT(create_qp, a.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
                    a.create_flags = IBV_QP_CREATE_SOURCE_QPN)},
            {EINVAL, "rx_hash_conf or rwq_ind_tbl",
             SPOILT(create_qp, a.comp_mask |= IBV_QP_INIT_ATTR_RX_HASH)},
            {EOPNOTSUPP, "send_ops_flags", SPOILT(create_qp, a.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS)},
        });
}

GUEST_CASE(qp_changes) {
    constexpr int alternate = IBV_QP_ALT_PATH;
    check("ibv_modify_qp",
          {
              {EINVAL, "qp_state is 7, over the limit of 6",
               SPOILT(change<IBV_QP_STATE>, a.qp_state = IBV_QPS_UNKNOWN)},
              {EINVAL, "from RTS to RTR", SPOILT(change<IBV_QP_STATE>, a.qp_state = IBV_QPS_RTR)},
              {EINVAL, "cur_qp_state is 4, but the QP is in RTS",
               SPOILT(change<IBV_QP_CUR_STATE>, a.cur_qp_state = IBV_QPS_SQD)},
              {EINVAL, "must not have IBV_QP_CAP", SPOILT(change<IBV_QP_CAP>, a.cap.max_send_wr = 8)},
              {EOPNOTSUPP, "rate_limit", SPOILT(change<IBV_QP_RATE_LIMIT>, a.rate_limit = 1000)},
              {EOPNOTSUPP, "attr_mask has the bits 0x200000", SPOILT(change<0x200000>, a.timeout = 14)},
              {EINVAL, "port_num is 2, but the adapter's only port is 1", SPOILT(connect, a.port_num = 2)},
              {EINVAL, "pkey_index is 128, over the limit of 127", SPOILT(connect, a.pkey_index = 128)},
              {EINVAL, "path_mtu has the low byte 0", SPOILT(connect, set_number(a.path_mtu, 1024))},
              {EINVAL, "max_rd_atomic is 129, over the limit of 128", SPOILT(connect, a.max_rd_atomic = 129)},
              {EINVAL, "max_dest_rd_atomic is 17, over the limit of 16",
               SPOILT(connect, a.max_dest_rd_atomic = 17)},
              {EINVAL, "ah_attr.port_num is 0", SPOILT(connect, a.ah_attr.port_num = 0)},
              {EINVAL, "ah_attr.grh.sgid_index is 128, over the limit of 127",
               SPOILT(connect, a.ah_attr.grh.sgid_index = 128)},
              {EINVAL, "alt_port_num is 2", SPOILT(change<alternate>, a.alt_port_num = 2)},
              {EINVAL, "alt_ah_attr.port_num is 3", SPOILT(change<alternate>, a.alt_ah_attr.port_num = 3)},
              {EINVAL, "alt_pkey_index is 200, over the limit of 127",
               SPOILT(change<alternate>, a.alt_pkey_index = 200)},
              {EPERM, "qkey is 0x80010000, and one over 0x7fffffff needs CAP_NET_RAW",
               set_qkey_without_privilege},
          });
}

GUEST_CASE(qp_overflows) {
    check(
        "ibv_modify_qp",
        {
            {accepted, "timeout is 32, over the limit of 31, and is cut to 0",
             SPOILT(connect, a.timeout = 32)},
            {accepted, "retry_cnt is 8, over the limit of 7", SPOILT(connect, a.retry_cnt = 8)},
            {accepted, "rnr_retry is 10, over the limit of 7, and is cut to 2",
             SPOILT(connect, a.rnr_retry = 10)},
            {accepted, "min_rnr_timer is 32, over the limit of 31", SPOILT(connect, a.min_rnr_timer = 32)},
            {accepted, "rq_psn is 16777216, over the limit of 16777215", SPOILT(connect, a.rq_psn = 1 << 24)},
            {accepted, "sq_psn is 16777216, over the limit of 16777215", SPOILT(connect, a.sq_psn = 1 << 24)},
            {accepted, "dest_qp_num is 16777288, over the limit", SPOILT(connect, a.dest_qp_num |= 1 << 24)},
            {accepted, "qp_access_flags has the bits 0x1000", SPOILT(connect, a.qp_access_flags |= 0x1000)},
            {accepted, "ah_attr.sl is 16, over the limit of 15", SPOILT(connect, a.ah_attr.sl = 16)},
            {accepted, "ah_attr.dlid is 0", SPOILT(connect, a.ah_attr.dlid = 0)},
            {accepted, "ah_attr.src_path_bits is 1, over the limit of 0",
             SPOILT(connect, a.ah_attr.src_path_bits = 1)},
            {accepted, "ah_attr.static_rate is 40", SPOILT(connect, a.ah_attr.static_rate = 40)},
            {accepted, "ah_attr.grh.flow_label is 1048576, over the limit of 1048575",
             SPOILT(connect, a.ah_attr.grh.flow_label = 1 << 20)},
            {accepted, "ah_attr.grh.sgid_index is 1, and the port's last GID is at 0",
             SPOILT(connect, a.ah_attr.grh.sgid_index = 1)},
            {accepted, "ah_attr.grh.dgid is ::,", SPOILT(connect, a.ah_attr.grh.dgid = {})},
            {accepted, "path_mig_state is 3, over the limit of 2",
             SPOILT(change<IBV_QP_PATH_MIG_STATE>, set_number(a.path_mig_state, 3))},
            {accepted, "alt_timeout is 32, over the limit of 31",
             SPOILT(change<IBV_QP_ALT_PATH>, a.alt_timeout = 32)},
            {accepted, "alt_ah_attr.sl is 17", SPOILT(change<IBV_QP_ALT_PATH>, a.alt_ah_attr.sl = 17)},
        });
}

// Entry 0 of the GID table is an IPv6 address, and entry 1 an IPv4 one.
int connect_to_absent_node() {
    ibv_qp_attr attributes = bench().attributes();
    ibv_global_route& route = attributes.ah_attr.grh;
    route.sgid_index = 1;
    REQUIRE(ibv_query_gid(bench().context, 1, 1, &route.dgid) == 0);
    route.dgid.raw[15] ^= 0x40;
    const std::int64_t began = guest::now_ns();
    const int error = kit::bring_up(bench().make_qp(), attributes);
    REQUIRE((guest::now_ns() - began) / 10'000'000 == 100);
    return error;
}

GUEST_CASE(ethernet) {
    const ibv_port_attr& port = bench().port;
    REQUIRE(port.pkey_tbl_len == 1 && port.max_vl_num == 2);
    REQUIRE(port.port_cap_flags == (IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS));
    check("ibv_modify_qp",
          {
              {EINVAL, "an Ethernet port sends by GID", SPOILT(connect, a.ah_attr.is_global = 0)},
              {ENODATA, "GID 5 is empty", SPOILT(connect, a.ah_attr.grh.sgid_index = 5)},
              {EINVAL, "grh.dgid is ::, but the GID at grh.sgid_index 1 is an IPv4 address",
               SPOILT(connect, a.ah_attr.grh.dgid = {}; a.ah_attr.grh.sgid_index = 1)},
              {ENETUNREACH, "to which there is no route", SPOILT(connect, a.ah_attr.grh.dgid.raw[0] = 0x20)},
              {ETIMEDOUT, "which is no node's address", connect_to_absent_node},
              {EINVAL, "alt_ah_attr", SPOILT(change<IBV_QP_ALT_PATH>, a.alt_timeout = 14)},
              {accepted, "ah_attr.sl is 8, over the limit of 7", SPOILT(connect, a.ah_attr.sl = 8)},
          });
    ibv_ah_attr path = bench().attributes().ah_attr;
    path.grh.sgid_index = 1;
    REQUIRE(ibv_query_gid(bench().context, 1, 1, &path.grh.dgid) == 0 && ibv_create_ah(bench().pd, &path));
    path.is_global = 0;
    check("ibv_create_ah",
          {{EINVAL, "is_global is 0", [&] { return error_of(ibv_create_ah(bench().pd, &path)); }}});
}

GUEST_CASE(queried_qps) {
    ibv_qp_attr attributes = bench().attributes();
    attributes.max_dest_rd_atomic = 0;
    ibv_qp* qp = bench().make_qp();
    ibv_qp_init_attr initial{};
    REQUIRE(kit::bring_up(qp, attributes) == 0 && ibv_query_qp(qp, &attributes, IBV_QP_STATE, &initial) == 0);
    REQUIRE(attributes.qp_access_flags == IBV_ACCESS_REMOTE_WRITE && attributes.max_dest_rd_atomic == 1);
    check("ibv_query_qp", {{EOPNOTSUPP, "attr_mask has the bits",
                            [&] { return ibv_query_qp(qp, &attributes, -1, &initial); }}});

    ibv_qp_init_attr_ex target{};
    target.qp_type = IBV_QPT_XRC_RECV;
    target.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_XRCD;
    target.pd = bench().pd;
    target.xrcd = bench().make_xrcd();
    qp = ibv_create_qp_ex(bench().context, &target);
    REQUIRE(qp != nullptr && qp->pd == bench().pd);
}

int post_datagram(void (*spoil)(ibv_send_wr&)) {
    ibv_qp* qp = bench().make_qp(IBV_QPT_UD);
    ibv_qp_attr attributes = bench().attributes();
    REQUIRE(kit::bring_up(qp, attributes) == 0);
    ibv_send_wr request{};
    request.opcode = IBV_WR_SEND;
    request.wr.ud = {ibv_create_ah(bench().pd, &attributes.ah_attr), qp->qp_num, kit::qkey};
    spoil(request);
    ibv_send_wr* refused = nullptr;
    return ibv_post_send(qp, &request, &refused);
}

GUEST_CASE(posts) {
    check("ibv_post_send",
          {
              {EINVAL, "opcode is 11, over the limit of 9", SPOILT(post_datagram, a.opcode = IBV_WR_DRIVER1)},
              {ENOMEM, "num_sge is -1", SPOILT(post_datagram, a.num_sge = -1), true},
              {accepted, "wr.ud.remote_qpn is 16777216, over the limit",
               SPOILT(post_datagram, a.wr.ud.remote_qpn = 1 << 24)},
          });
    ibv_qp* qp = bench().make_qp(IBV_QPT_RC, bench().make_srq());
    ibv_recv_wr request{};
    ibv_recv_wr* refused = nullptr;
    check("ibv_post_recv",
          {{ENOMEM, "no receive queue of its own", [&] { return ibv_post_recv(qp, &request, &refused); }}});
}

}  // namespace
}  // namespace refused
