#include <infiniband/verbs.h>
#include <rdma/mlx4-abi.h>

#include "host/kernel/uverbs/commands.h"

namespace hcasim::host::commands {
namespace {

constexpr std::uint32_t writing_rights =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND;

// Returns the flags that reach the adapter.
std::uint32_t checked_rights(std::uint32_t flags) {
    constexpr std::uint32_t rights = writing_rights | IBV_ACCESS_REMOTE_READ;
    constexpr std::uint32_t ignored = IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE;
    require((flags & IBV_ACCESS_ON_DEMAND) == 0, EOPNOTSUPP);
    require((flags & ~(rights | ignored)) == 0);
    const bool remote_writes = (flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) != 0;
    require(!remote_writes || (flags & IBV_ACCESS_LOCAL_WRITE) != 0);
    return flags & rights;
}

template <typename Request>
MemoryRegion::Translation pin_region(UverbsCommand& command, const Request& request, std::uint32_t rights) {
    const UserAddress start = request.start;
    const std::uint64_t length = request.length;
    const bool writable = (rights & writing_rights) != 0;
    require(start % page_bytes == request.hca_va % page_bytes);
    require(start + length >= start && start + length + page_bytes > start);
    require(length != 0 || start % page_bytes != 0);  // it would have no pages
    require(command.caller().memory->is_mapped(start, length, writable), EFAULT);
    return {command.pin(start, length, MemoryUse::payload), request.hca_va, length, writable};
}

}  // namespace

void alloc_pd(Context& context, UverbsCommand& command) {
    command.request<ib_uverbs_alloc_pd>();
    auto pd = std::make_shared<ProtectionDomain>(context.adapter);
    ib_uverbs_alloc_pd_resp core{};
    core.pd_handle = context.objects.next_handle();
    command.respond(core, mlx4_ib_alloc_pd_resp{pd->pdn.get(), 0});
    context.objects.add(std::move(pd));
}

void dealloc_pd(Context& context, UverbsCommand& command) {
    context.objects.destroy<ProtectionDomain>(command.request<ib_uverbs_dealloc_pd>().pd_handle);
}

void reg_mr(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_reg_mr>();
    const std::uint32_t rights = checked_rights(request.access_flags);
    auto pd = context.objects.use<ProtectionDomain>(request.pd_handle);
    auto region = std::make_shared<MemoryRegion>(std::move(pd), pin_region(command, request, rights), rights);

    ib_uverbs_reg_mr_resp core{};
    core.mr_handle = context.objects.next_handle();
    core.lkey = core.rkey = region->key();
    command.respond(core);
    command.charge_firmware_command();
    context.objects.add(std::move(region));
}

void rereg_mr(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_rereg_mr>();
    const auto changes = [flags = request.flags](std::uint32_t flag) { return (flags & flag) != 0; };
    require(request.flags != 0);
    require(!changes(~static_cast<std::uint32_t>(IBV_REREG_MR_FLAGS_SUPPORTED)), EOPNOTSUPP);
    auto& region = context.objects.get<MemoryRegion>(request.mr_handle);

    auto pd = changes(IBV_REREG_MR_CHANGE_PD) ? context.objects.use<ProtectionDomain>(request.pd_handle)
                                              : region.pd;
    const std::uint32_t rights =
        changes(IBV_REREG_MR_CHANGE_ACCESS) ? checked_rights(request.access_flags) : region.access;
    std::optional<MemoryRegion::Translation> translation;
    if (changes(IBV_REREG_MR_CHANGE_TRANSLATION)) {
        translation = pin_region(command, request, rights);
    } else {
        require((rights & writing_rights) == 0 || region.translation.writable, EPERM);
    }
    ib_uverbs_rereg_mr_resp core{};
    core.lkey = core.rkey = region.key();
    command.respond(core);

    require(context.adapter.firmware.hw2sw_mpt(region.key()));  // no window may be bound to it
    command.charge_firmware_command();
    region.pd = std::move(pd);
    region.access = rights;
    if (translation) {
        region.translation = std::move(*translation);
    }
    context.adapter.firmware.sw2hw_mpt(region.mpt_entry());
    command.charge_firmware_command();
}

void dereg_mr(Context& context, UverbsCommand& command) {
    const std::uint32_t handle = command.request<ib_uverbs_dereg_mr>().mr_handle;
    auto& region = context.objects.get_idle<MemoryRegion>(handle);
    require(context.adapter.firmware.hw2sw_mpt(region.key()));  // no window may be bound to it
    region.in_adapter = false;
    context.objects.destroy<MemoryRegion>(handle);
    command.charge_firmware_command();
}

void alloc_mw(Context& context, UverbsCommand& command) {
    using Kind = model::MptEntry::Kind;
    const auto request = command.request<ib_uverbs_alloc_mw>();
    auto pd = context.objects.use<ProtectionDomain>(request.pd_handle);
    require(request.mw_type == IBV_MW_TYPE_1 || request.mw_type == IBV_MW_TYPE_2);
    auto window = std::make_shared<MemoryWindow>(
        std::move(pd), request.mw_type == IBV_MW_TYPE_1 ? Kind::window_type_1 : Kind::window_type_2);

    ib_uverbs_alloc_mw_resp core{};
    core.mw_handle = context.objects.next_handle();
    core.rkey = window->key();
    command.respond(core);
    command.charge_firmware_command();
    context.objects.add(std::move(window));
}

void dealloc_mw(Context& context, UverbsCommand& command) {
    context.objects.destroy<MemoryWindow>(command.request<ib_uverbs_dealloc_mw>().mw_handle);
    command.charge_firmware_command();
}

}  // namespace hcasim::host::commands
