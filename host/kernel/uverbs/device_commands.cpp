#include <infiniband/verbs.h>

#include <algorithm>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/kernel/uverbs/commands.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::host::commands {
namespace {

ib_uverbs_query_device_resp device_attributes(const KernelAdapter& adapter) {
    namespace limits = card::limits;
    const card::FamilyLimits& own = adapter.driver.traits.limits;
    const FirmwareVersion& version = adapter.firmware_version;
    ib_uverbs_query_device_resp device{};
    device.fw_ver = std::uint64_t{version.major} << 32 | version.minor << 16 | version.patch;
    device.node_guid = card::Be64(adapter.firmware.query_port().node_guid).raw();
    device.sys_image_guid = device.node_guid;
    device.max_mr_size = UINT64_MAX;
    device.page_size_cap = 0xfffffe00;
    device.vendor_id = card::vendor_oui;
    device.vendor_part_id = static_cast<std::uint32_t>(adapter.parameters.device.part_id);
    device.hw_ver = adapter.hardware_revision();
    device.device_cap_flags = device_capabilities;
    device.max_qp = limits::max_qp;
    device.max_qp_wr = own.max_qp_wr;
    device.max_sge = own.max_sge;
    device.max_sge_rd = limits::max_sge_rd;
    device.max_cq = limits::max_cq;
    device.max_cqe = limits::max_cqe;
    device.max_mr = limits::max_mr;
    device.max_pd = limits::max_pd;
    device.max_qp_rd_atom = limits::max_qp_rd_atom;
    device.max_res_rd_atom = limits::max_qp_rd_atom * limits::max_qp;
    device.max_qp_init_rd_atom = own.max_qp_init_rd_atom;
    device.atomic_cap = IBV_ATOMIC_HCA;
    device.max_mcast_grp = limits::max_mcast_groups;
    device.max_mcast_qp_attach = limits::max_mcast_qp_attach;
    device.max_total_mcast_qp_attach = limits::max_mcast_groups * limits::max_mcast_qp_attach;
    device.max_ah = INT32_MAX;  // they live in the provider alone
    device.max_srq = limits::max_srq;
    device.max_srq_wr = own.max_srq_wr;
    device.max_srq_sge = limits::max_srq_sge;
    device.max_pkeys = limits::pkey_table_length;
    device.local_ca_ack_delay = 15;
    device.phys_port_cnt = 1;
    return device;
}

}  // namespace

std::unique_ptr<Context> get_context(KernelAdapter& adapter, UverbsCommand& command) {
    command.request<ib_uverbs_get_context>();
    auto async_file = std::make_shared<EventFile>(EventFile::Kind::asynchronous);
    auto context = std::make_unique<Context>(adapter, async_file);

    ib_uverbs_get_context_resp core{};
    core.num_comp_vectors = adapter.interrupts.completion_vectors();
    adapter.driver.answer_opening(adapter, command, core);
    command.open(std::move(async_file));
    return context;
}

void query_device(Context& context, UverbsCommand& command) {
    command.request<ib_uverbs_query_device>();
    command.respond(device_attributes(context.adapter));
    command.charge_firmware_command();
}

void query_device_extended(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_ex_query_device>();
    require(request.comp_mask == 0 && request.reserved == 0, EINVAL,
            "the command's comp_mask or reserved is not 0");
    require(command.core_response_room() >= offsetof(ib_uverbs_ex_query_device_resp, odp_caps), ENOSPC,
            "out_words leaves only {} bytes for the response", command.core_response_room());

    ib_uverbs_ex_query_device_resp core{};
    core.base = device_attributes(context.adapter);
    core.response_length = static_cast<std::uint32_t>(std::min(sizeof core, command.core_response_room()));
    core.timestamp_mask = context.adapter.driver.traits.timestamp_mask;
    core.hca_core_clock = static_cast<std::uint64_t>(context.adapter.parameters.hca.clock / 1000);
    core.device_cap_flags_ex = core.base.device_cap_flags;
    core.cq_moderation_caps.max_cq_moderation_count = card::limits::max_moderation;
    core.cq_moderation_caps.max_cq_moderation_period = card::limits::max_moderation;
    context.adapter.driver.answer_query(command, core);
    command.charge_firmware_command();
}

void query_port(Context& context, UverbsCommand& command) {
    constexpr std::uint8_t polling = 2;
    constexpr std::uint8_t link_up = 5;
    enforce(verb_checks::port(command.request<ib_uverbs_query_port>().port_num));
    const model::PortInfo info = context.adapter.port();

    ib_uverbs_query_port_resp port{};
    port.port_cap_flags = port_capabilities;
    port.max_msg_sz = card::limits::max_message_bytes;
    // Both have 16 bits, and stop when they are full.
    port.bad_pkey_cntr = std::min<std::uint64_t>(info.counters.pkey_violations, UINT16_MAX);
    port.qkey_viol_cntr = std::min<std::uint64_t>(info.counters.qkey_violations, UINT16_MAX);
    port.gid_tbl_len = card::limits::gid_table_length;
    port.pkey_tbl_len = card::limits::pkey_table_length;
    port.lid = info.lid;
    port.sm_lid = info.sm_lid;
    port.state = info.active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
    port.phys_state = info.active ? link_up : polling;
    port.max_mtu = IBV_MTU_4096;
    port.active_mtu = mtu_code(info.mtu);
    port.max_vl_num = 4;       // stands for 8 lanes
    port.subnet_timeout = 18;  // as OpenSM sets it
    port.active_width = info.active_width;
    port.active_speed = info.active_speed;
    port.link_layer = IBV_LINK_LAYER_INFINIBAND;
    if (context.adapter.is_ethernet()) {
        // No subnet manager has set it up.
        port.link_layer = IBV_LINK_LAYER_ETHERNET;
        port.port_cap_flags = IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS;
        port.pkey_tbl_len = 1;
        port.max_vl_num = 2;
        port.subnet_timeout = 0;
    }
    command.respond(port);
    command.charge_firmware_command();
}

}  // namespace hcasim::host::commands
