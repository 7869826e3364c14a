// What the device and its port say about themselves.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "host/protocol/verb_checks.h"
#include "provider/context.h"
#include "provider/errors.h"
#include "provider/kernel_command.h"
#include "provider/private_abi.h"
#include "provider/verbs.h"

namespace hcasim::provider {
namespace {

ibv_device_attr to_device_attributes(const ib_uverbs_query_device_resp& from) {
    ibv_device_attr to{};
    const auto version_part = [&](int shift) { return static_cast<unsigned>(from.fw_ver >> shift & 0xffff); };
    std::snprintf(to.fw_ver, sizeof to.fw_ver, "%u.%u.%03u", version_part(32), version_part(16),
                  version_part(0));
    to.node_guid = from.node_guid;
    to.sys_image_guid = from.sys_image_guid;
    to.max_mr_size = from.max_mr_size;
    to.page_size_cap = from.page_size_cap;
    to.vendor_id = from.vendor_id;
    to.vendor_part_id = from.vendor_part_id;
    to.hw_ver = from.hw_ver;
    to.device_cap_flags = from.device_cap_flags;
    to.max_pkeys = from.max_pkeys;
    to.local_ca_ack_delay = from.local_ca_ack_delay;
    to.phys_port_cnt = from.phys_port_cnt;
    to.max_qp = static_cast<int>(from.max_qp);
    to.max_qp_wr = static_cast<int>(from.max_qp_wr);
    to.max_sge = static_cast<int>(from.max_sge);
    to.max_sge_rd = static_cast<int>(from.max_sge_rd);
    to.max_cq = static_cast<int>(from.max_cq);
    to.max_cqe = static_cast<int>(from.max_cqe);
    to.max_mr = static_cast<int>(from.max_mr);
    to.max_pd = static_cast<int>(from.max_pd);
    to.max_qp_rd_atom = static_cast<int>(from.max_qp_rd_atom);
    to.max_res_rd_atom = static_cast<int>(from.max_res_rd_atom);
    to.max_qp_init_rd_atom = static_cast<int>(from.max_qp_init_rd_atom);
    to.max_mw = static_cast<int>(from.max_mw);
    to.max_mcast_grp = static_cast<int>(from.max_mcast_grp);
    to.max_mcast_qp_attach = static_cast<int>(from.max_mcast_qp_attach);
    to.max_total_mcast_qp_attach = static_cast<int>(from.max_total_mcast_qp_attach);
    to.max_ah = static_cast<int>(from.max_ah);
    to.max_srq = static_cast<int>(from.max_srq);
    to.max_srq_wr = static_cast<int>(from.max_srq_wr);
    to.max_srq_sge = static_cast<int>(from.max_srq_sge);
    to.atomic_cap = static_cast<ibv_atomic_cap>(from.atomic_cap);
    return to;
}

ibv_port_attr to_port_attributes(const ib_uverbs_query_port_resp& from) {
    ibv_port_attr to{};
    to.state = static_cast<ibv_port_state>(from.state);
    to.max_mtu = static_cast<ibv_mtu>(from.max_mtu);
    to.active_mtu = static_cast<ibv_mtu>(from.active_mtu);
    to.gid_tbl_len = static_cast<int>(from.gid_tbl_len);
    to.port_cap_flags = from.port_cap_flags;
    to.max_msg_sz = from.max_msg_sz;
    to.bad_pkey_cntr = from.bad_pkey_cntr;
    to.qkey_viol_cntr = from.qkey_viol_cntr;
    to.pkey_tbl_len = from.pkey_tbl_len;
    to.lid = from.lid;
    to.sm_lid = from.sm_lid;
    to.lmc = from.lmc;
    to.max_vl_num = from.max_vl_num;
    to.sm_sl = from.sm_sl;
    to.subnet_timeout = from.subnet_timeout;
    to.init_type_reply = from.init_type_reply;
    to.active_width = from.active_width;
    to.active_speed = from.active_speed;
    to.phys_state = from.phys_state;
    to.link_layer = from.link_layer;
    to.flags = from.flags;
    return to;
}

}  // namespace

// `size` is that of the struct which the program was compiled with.
int verbs::query_device_ex(ibv_context* context, const ibv_query_device_ex_input* input,
                           ibv_device_attr_ex* attributes, std::size_t size) noexcept {
    return error_number_of({"ibv_query_device", context}, [&] {
        require(input == nullptr || input->comp_mask == 0, EINVAL, "the input's comp_mask is not 0");
        require(size >= sizeof(ibv_device_attr), EINVAL, "attr_size is less than that of an ibv_device_attr");
        ib_uverbs_ex_query_device request{};
        ib_uverbs_ex_query_device_resp response{};
        execute_extended(context, IB_USER_VERBS_EX_CMD_QUERY_DEVICE, {&request}, {&response});

        ibv_device_attr_ex all{};
        all.orig_attr = to_device_attributes(response.base);
        all.completion_timestamp_mask = response.timestamp_mask;
        all.hca_core_clock = response.hca_core_clock;
        all.device_cap_flags_ex = response.device_cap_flags_ex;
        all.cq_mod_caps.max_cq_count = response.cq_moderation_caps.max_cq_moderation_count;
        all.cq_mod_caps.max_cq_period = response.cq_moderation_caps.max_cq_moderation_period;
        all.phys_port_cnt_ex = response.base.phys_port_cnt;
        std::memset(attributes, 0, size);
        std::memcpy(attributes, &all, std::min(size, sizeof all));
    });
}

// As in libmlx4, the nanoseconds hold cycles.
int verbs::query_rt_values(ibv_context* context, ibv_values_ex* values) noexcept {
    if (const Objection objection = verb_checks::clock_query(*values)) {
        return complain({"ibv_query_rt_values_ex", context}, objection);
    }
    if (values->comp_mask != 0) {
        values->raw_clock = {0, static_cast<long>(abi::context_of(context).read_clock())};
    }
    return 0;
}

int verbs::query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attributes) noexcept {
    return error_number_of({"ibv_query_port", context}, [&] {
        ib_uverbs_query_port request{};
        request.port_num = port;
        ib_uverbs_query_port_resp response{};
        execute(context, IB_USER_VERBS_CMD_QUERY_PORT, {&request}, {&response});
        // The struct has grown since, and the loaded library may be older than our headers.
        constexpr std::size_t size = offsetof(ibv_port_attr, port_cap_flags2) + sizeof(std::uint16_t);
        const ibv_port_attr all = to_port_attributes(response);
        std::memcpy(attributes, &all, size);
    });
}

}  // namespace hcasim::provider
