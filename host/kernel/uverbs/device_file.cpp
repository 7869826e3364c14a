#include "host/kernel/uverbs/device_file.h"

#include <rdma/ib_user_verbs.h>

#include <new>
#include <system_error>

#include "hcasim/mlx4/doorbell.h"
#include "host/kernel/driver/replay.h"
#include "host/kernel/uverbs/commands.h"
#include "host/protocol/direct_commands.h"

namespace hcasim::host {
namespace {

using CommandHandler = void (*)(Context&, UverbsCommand&);

CommandHandler handler_of(std::uint32_t code) {
    static const std::unordered_map<std::uint32_t, CommandHandler> handlers{
        {IB_USER_VERBS_CMD_QUERY_DEVICE, commands::query_device},
        {IB_USER_VERBS_CMD_QUERY_PORT, commands::query_port},
        {IB_USER_VERBS_CMD_ALLOC_PD, commands::alloc_pd},
        {IB_USER_VERBS_CMD_DEALLOC_PD, commands::dealloc_pd},
        {IB_USER_VERBS_CMD_REG_MR, commands::reg_mr},
        {IB_USER_VERBS_CMD_REREG_MR, commands::rereg_mr},
        {IB_USER_VERBS_CMD_DEREG_MR, commands::dereg_mr},
        {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, commands::create_comp_channel},
        {IB_USER_VERBS_CMD_CREATE_CQ, commands::create_cq},
        {IB_USER_VERBS_CMD_RESIZE_CQ, commands::resize_cq},
        {IB_USER_VERBS_CMD_DESTROY_CQ, commands::destroy_cq},
        {IB_USER_VERBS_CMD_CREATE_SRQ, commands::create_srq},
        {IB_USER_VERBS_CMD_MODIFY_SRQ, commands::modify_srq},
        {IB_USER_VERBS_CMD_QUERY_SRQ, commands::query_srq},
        {IB_USER_VERBS_CMD_DESTROY_SRQ, commands::destroy_srq},
        {IB_USER_VERBS_CMD_CREATE_QP, commands::create_qp},
        {IB_USER_VERBS_CMD_MODIFY_QP, commands::modify_qp},
        {IB_USER_VERBS_CMD_QUERY_QP, commands::query_qp},
        {IB_USER_VERBS_CMD_DESTROY_QP, commands::destroy_qp},
        {IB_USER_VERBS_CMD_ATTACH_MCAST, commands::attach_mcast},
        {IB_USER_VERBS_CMD_DETACH_MCAST, commands::detach_mcast},
        {IB_USER_VERBS_CMD_ALLOC_MW, commands::alloc_mw},
        {IB_USER_VERBS_CMD_DEALLOC_MW, commands::dealloc_mw},
        {IB_USER_VERBS_CMD_OPEN_XRCD, commands::open_xrcd},
        {IB_USER_VERBS_CMD_CLOSE_XRCD, commands::close_xrcd},
        {IB_USER_VERBS_CMD_CREATE_XSRQ, commands::create_xsrq},
        {IB_USER_VERBS_CMD_OPEN_QP, commands::open_qp},
        {IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_CREATE_CQ, commands::create_cq_extended},
        {IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_CREATE_QP, commands::create_qp_extended},
        {IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
         commands::query_device_extended},
        {IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_MODIFY_CQ, commands::modify_cq},
        {direct::set_path, commands::set_path},
        {direct::dma_map, commands::dma_map},
        {direct::dma_unmap, commands::dma_unmap},
        {direct::alloc_fast_mr, commands::alloc_fast_mr},
        {direct::free_fast_mr, commands::free_fast_mr},
    };
    const auto found = handlers.find(code);
    require(found != handlers.end(), EOPNOTSUPP);
    return found->second;
}

// These still work once the adapter has failed, so that a program can clean up.
bool only_releases(std::uint32_t code) {
    switch (code) {
        case IB_USER_VERBS_CMD_DEALLOC_PD:
        case IB_USER_VERBS_CMD_DEALLOC_MW:
        case IB_USER_VERBS_CMD_DEREG_MR:
        case IB_USER_VERBS_CMD_DESTROY_AH:
        case IB_USER_VERBS_CMD_DESTROY_CQ:
        case IB_USER_VERBS_CMD_DESTROY_SRQ:
        case IB_USER_VERBS_CMD_DESTROY_QP:
        case IB_USER_VERBS_CMD_DETACH_MCAST:
        case IB_USER_VERBS_CMD_CLOSE_XRCD:
            return true;
        default:
            return false;
    }
}

}  // namespace

CallResult DeviceFile::write(const Caller& caller, UserAddress buffer, std::size_t size) {
    try {
        UverbsCommand command(adapter_, caller, buffer, size);
        require(!adapter_.firmware.query_port().adapter_failed || only_releases(command.code()), EIO);
        if (command.code() == IB_USER_VERBS_CMD_GET_CONTEXT) {
            require(!context_);
            context_ = commands::get_context(adapter_, command);
        } else {
            const CommandHandler handler = handler_of(command.code());
            require(context_ != nullptr);
            handler(*context_, command);
        }
        return command.result();
    } catch (const std::system_error& refusal) {
        return {-refusal.code().value(), adapter_.costs.uverbs_command()};
    } catch (const std::bad_alloc&) {
        return {-ENOMEM, adapter_.costs.uverbs_command()};
    }
}

CallResult DeviceFile::read(const Caller& caller, UserAddress buffer, std::size_t size) {
    const mlx4::Be64 cycles(adapter_.firmware.read_clock());
    if (!context_ || size != sizeof cycles) {
        return {-EINVAL};
    }
    const bool stored = caller.memory->write(buffer, &cycles, sizeof cycles);
    return {stored ? std::int64_t{sizeof cycles} : -EFAULT, adapter_.costs.adapter_clock_read()};
}

CallResult DeviceFile::map(std::uint64_t offset, std::size_t size) {
    const bool exists = offset == mlx4::uar_page_offset || offset == mlx4::clock_page_offset ||
                        (offset == mlx4::blueflame_page_offset && adapter_.parameters.hca.blueflame);
    return {context_ && exists && size == mlx4::uar_page_bytes ? 0 : -EINVAL};
}

void DeviceFile::replay(const DriverEvent& event, const std::uint8_t* bytes, int core) {
    if (context_) {
        replay_driver_event(*context_, event, bytes, core);
    }
}

}  // namespace hcasim::host
