#include "host/kernel/uverbs/device_file.h"

#include <rdma/ib_user_verbs.h>

#include <optional>
#include <unordered_map>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/kernel/driver/replay.h"
#include "host/kernel/uverbs/commands.h"
#include "host/protocol/direct_commands.h"

namespace hcasim::host {
namespace {

void refuse_second_context(Context& /*context*/, UverbsCommand& /*command*/) {
    refuse(EINVAL, "this opening of the device file has a context already");
}

struct Served {
    const char* verb;  // which also stands for its _ex form
    void (*handler)(Context&, UverbsCommand&);
};

const Served* served_command(std::uint32_t code) {
    constexpr std::uint32_t extended = IB_USER_VERBS_CMD_FLAG_EXTENDED;
    static const std::unordered_map<std::uint32_t, Served> served{
        {IB_USER_VERBS_CMD_GET_CONTEXT, {"ibv_open_device", refuse_second_context}},
        {IB_USER_VERBS_CMD_QUERY_DEVICE, {"ibv_query_device", commands::query_device}},
        {IB_USER_VERBS_CMD_QUERY_PORT, {"ibv_query_port", commands::query_port}},
        {IB_USER_VERBS_CMD_ALLOC_PD, {"ibv_alloc_pd", commands::alloc_pd}},
        {IB_USER_VERBS_CMD_DEALLOC_PD, {"ibv_dealloc_pd", commands::dealloc_pd}},
        {IB_USER_VERBS_CMD_REG_MR, {"ibv_reg_mr", commands::reg_mr}},
        {IB_USER_VERBS_CMD_REREG_MR, {"ibv_rereg_mr", commands::rereg_mr}},
        {IB_USER_VERBS_CMD_DEREG_MR, {"ibv_dereg_mr", commands::dereg_mr}},
        {IB_USER_VERBS_CMD_CREATE_COMP_CHANNEL, {"ibv_create_comp_channel", commands::create_comp_channel}},
        {IB_USER_VERBS_CMD_CREATE_CQ, {"ibv_create_cq", commands::create_cq}},
        {IB_USER_VERBS_CMD_RESIZE_CQ, {"ibv_resize_cq", commands::resize_cq}},
        {IB_USER_VERBS_CMD_DESTROY_CQ, {"ibv_destroy_cq", commands::destroy_cq}},
        {IB_USER_VERBS_CMD_CREATE_SRQ, {"ibv_create_srq", commands::create_srq}},
        {IB_USER_VERBS_CMD_MODIFY_SRQ, {"ibv_modify_srq", commands::modify_srq}},
        {IB_USER_VERBS_CMD_QUERY_SRQ, {"ibv_query_srq", commands::query_srq}},
        {IB_USER_VERBS_CMD_DESTROY_SRQ, {"ibv_destroy_srq", commands::destroy_srq}},
        {IB_USER_VERBS_CMD_CREATE_QP, {"ibv_create_qp", commands::create_qp}},
        {IB_USER_VERBS_CMD_MODIFY_QP, {"ibv_modify_qp", commands::modify_qp}},
        {IB_USER_VERBS_CMD_QUERY_QP, {"ibv_query_qp", commands::query_qp}},
        {IB_USER_VERBS_CMD_DESTROY_QP, {"ibv_destroy_qp", commands::destroy_qp}},
        {IB_USER_VERBS_CMD_ATTACH_MCAST, {"ibv_attach_mcast", commands::attach_mcast}},
        {IB_USER_VERBS_CMD_DETACH_MCAST, {"ibv_detach_mcast", commands::detach_mcast}},
        {IB_USER_VERBS_CMD_ALLOC_MW, {"ibv_alloc_mw", commands::alloc_mw}},
        {IB_USER_VERBS_CMD_DEALLOC_MW, {"ibv_dealloc_mw", commands::dealloc_mw}},
        {IB_USER_VERBS_CMD_OPEN_XRCD, {"ibv_open_xrcd", commands::open_xrcd}},
        {IB_USER_VERBS_CMD_CLOSE_XRCD, {"ibv_close_xrcd", commands::close_xrcd}},
        {IB_USER_VERBS_CMD_CREATE_XSRQ, {"ibv_create_srq", commands::create_xsrq}},
        {IB_USER_VERBS_CMD_OPEN_QP, {"ibv_open_qp", commands::open_qp}},
        {extended | IB_USER_VERBS_EX_CMD_CREATE_CQ, {"ibv_create_cq", commands::create_cq_extended}},
        {extended | IB_USER_VERBS_EX_CMD_CREATE_QP, {"ibv_create_qp", commands::create_qp_extended}},
        {extended | IB_USER_VERBS_EX_CMD_QUERY_DEVICE, {"ibv_query_device", commands::query_device_extended}},
        {extended | IB_USER_VERBS_EX_CMD_MODIFY_CQ, {"ibv_modify_cq", commands::modify_cq}},
        {direct::set_path, {"hcasimdv_set_path", commands::set_path}},
        {direct::dma_map, {"hcasimdv_dma_map", commands::dma_map}},
        {direct::dma_unmap, {"hcasimdv_dma_unmap", commands::dma_unmap}},
        {direct::alloc_fast_mr, {"hcasimdv_alloc_fast_mr", commands::alloc_fast_mr}},
        {direct::free_fast_mr, {"ibv_dereg_mr", commands::free_fast_mr}},
    };
    const auto found = served.find(code);
    return found != served.end() ? &found->second : nullptr;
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
    const char* verb = "a command to the device file";
    std::optional<UverbsCommand> command;
    const auto cost = [&] {
        return adapter_.costs.uverbs_command() + (command ? command->waited() : Time{});
    };
    try {
        const std::uint32_t code = command.emplace(adapter_, caller, buffer, size).code();
        const Served* served = served_command(code);
        require(served != nullptr, EOPNOTSUPP, "no command has the number {:#x} here", code);
        verb = served->verb;
        require(!adapter_.firmware.query_port().adapter_failed || only_releases(code), EIO,
                "the adapter has failed");
        if (context_) {
            served->handler(*context_, *command);
        } else {
            require(code == IB_USER_VERBS_CMD_GET_CONTEXT, EINVAL,
                    "this opening of the device file has no context yet");
            context_ = commands::get_context(adapter_, *command);
        }
        return command->result();
    } catch (const Refusal& refusal) {
        return CallResult(verb, refusal, cost());
    } catch (const DiagnosedRefusal& refusal) {
        return {refusal, cost()};
    }
}

CallResult DeviceFile::read(const Caller& caller, UserAddress buffer, std::size_t size) {
    const card::Be64 cycles(adapter_.firmware.read_clock());
    if (!context_ || size != sizeof cycles) {
        return File::read(caller, buffer, size);
    }
    if (!caller.memory->write(buffer, &cycles, sizeof cycles)) {
        return CallResult("read", {EFAULT, fmt::format("the clock cannot be stored at {:#x}", buffer)});
    }
    return CallResult(sizeof cycles, adapter_.costs.adapter_clock_read());
}

CallResult DeviceFile::map(std::uint64_t offset, std::size_t size) {
    if (const auto page = context_ ? adapter_.driver.page_at(*context_, offset) : std::nullopt;
        page && size == card::uar_page_bytes) {
        return CallResult(static_cast<long>(page->role), Time{});
    }
    return CallResult(
        "mmap", {EINVAL, fmt::format("the {} bytes at offset {:#x} are not one page of a context's registers",
                                     size, offset)});
}

void DeviceFile::replay(const DriverEvent& event, const std::uint8_t* bytes, const ProgramOrigin& origin) {
    if (context_) {
        replay_driver_event(*context_, event, bytes, origin);
    }
}

}  // namespace hcasim::host
