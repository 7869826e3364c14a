#include <infiniband/verbs.h>

#include "host/kernel/uverbs/commands.h"

namespace hcasim::host::commands {
namespace {

constexpr std::uint32_t writing_rights =
    IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND;

// Returns the flags that reach the adapter.
std::uint32_t checked_rights(std::uint32_t flags) {
    constexpr std::uint32_t rights = writing_rights | IBV_ACCESS_REMOTE_READ;
    constexpr std::uint32_t ignored = IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB | IBV_ACCESS_OPTIONAL_RANGE;
    require((flags & IBV_ACCESS_ON_DEMAND) == 0, EOPNOTSUPP,
            "access has IBV_ACCESS_ON_DEMAND, but the card has no on-demand paging");
    enforce(Objection().unless_among("access", flags, rights | ignored));
    const bool remote_writes = (flags & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) != 0;
    require(!remote_writes || (flags & IBV_ACCESS_LOCAL_WRITE) != 0, EINVAL,
            "access has {}, which needs IBV_ACCESS_LOCAL_WRITE too",
            (flags & IBV_ACCESS_REMOTE_WRITE) != 0 ? "IBV_ACCESS_REMOTE_WRITE" : "IBV_ACCESS_REMOTE_ATOMIC");
    return flags & rights;
}

template <typename Request>
MemoryRegion::Translation pin_region(UverbsCommand& command, const Request& request, std::uint32_t rights) {
    const UserAddress start = request.start;
    const std::uint64_t length = request.length;
    require(start % page_bytes == request.hca_va % page_bytes, EINVAL,
            "iova is {:#x} and addr is {:#x}, but both must have the same offset in a page", request.hca_va,
            start);
    require(start + length >= start && start + length + page_bytes > start, EINVAL,
            "length is {}, which from addr {:#x} passes the end of the address space", length, start);
    require(length != 0 || start % page_bytes != 0, EINVAL, "length is 0, so the region would have no pages");
    // mlx4_ib pins for writing whenever it can, so that ibv_rereg_mr may add rights later.
    AddressSpace& memory = *command.caller().memory;
    const bool writable = memory.is_mapped(start, length, true);
    require(writable || memory.is_mapped(start, length, false), EFAULT,
            "addr is {:#x} and length is {}, but not all of that is mapped and readable", start, length);
    require(writable || (rights & writing_rights) == 0, EFAULT,
            "access allows writing, but some of the {} bytes at addr {:#x} are read-only", length, start);
    return {command.pin(start, length, MemoryUse::payload), request.hca_va, length, writable};
}

void take_from_adapter(const MemoryRegion& region) {
    require(region.adapter.firmware.hw2sw_mpt(region.key()), EBUSY, "a memory window is still bound to {}",
            region.name());
}

}  // namespace

void alloc_pd(Context& context, UverbsCommand& command) {
    command.request<ib_uverbs_alloc_pd>();
    auto pd = std::make_shared<ProtectionDomain>(context.adapter);
    ib_uverbs_alloc_pd_resp core{};
    core.pd_handle = context.objects.next_handle();
    command.respond(core, pd->pdn.get());
    context.objects.add(std::move(pd));
}

void dealloc_pd(Context& context, UverbsCommand& command) {
    context.objects.destroy<ProtectionDomain>(command.request<ib_uverbs_dealloc_pd>().pd_handle, "pd");
}

void reg_mr(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_reg_mr>();
    const std::uint32_t rights = checked_rights(request.access_flags);
    auto pd = context.objects.use<ProtectionDomain>(request.pd_handle, "pd");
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
    require(request.flags != 0, EINVAL, "flags is 0, so nothing would change");
    enforce(Objection().unless_among("flags", request.flags, IBV_REREG_MR_FLAGS_SUPPORTED, EOPNOTSUPP));
    auto& region = context.objects.get<MemoryRegion>(request.mr_handle, "mr");

    auto pd = changes(IBV_REREG_MR_CHANGE_PD) ? context.objects.use<ProtectionDomain>(request.pd_handle, "pd")
                                              : region.pd;
    const std::uint32_t rights =
        changes(IBV_REREG_MR_CHANGE_ACCESS) ? checked_rights(request.access_flags) : region.access;
    require((rights & writing_rights) == 0 || region.translation.writable, EPERM,
            "access allows writing, but the region's memory was read-only when it was registered");
    std::optional<MemoryRegion::Translation> translation;
    if (changes(IBV_REREG_MR_CHANGE_TRANSLATION)) {
        translation = pin_region(command, request, rights);
    }
    ib_uverbs_rereg_mr_resp core{};
    core.lkey = core.rkey = region.key();
    command.respond(core);

    take_from_adapter(region);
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
    auto& region = context.objects.get_idle<MemoryRegion>(handle, "mr");
    take_from_adapter(region);
    region.in_adapter = false;
    context.objects.destroy<MemoryRegion>(handle, "mr");
    command.charge_firmware_command();
}

void alloc_mw(Context& context, UverbsCommand& command) {
    using Kind = model::MptEntry::Kind;
    const auto request = command.request<ib_uverbs_alloc_mw>();
    auto pd = context.objects.use<ProtectionDomain>(request.pd_handle, "pd");
    require(request.mw_type == IBV_MW_TYPE_1 || request.mw_type == IBV_MW_TYPE_2, EINVAL,
            "type is {}, and must be IBV_MW_TYPE_1 or IBV_MW_TYPE_2", request.mw_type);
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
    context.objects.destroy<MemoryWindow>(command.request<ib_uverbs_dealloc_mw>().mw_handle, "mw");
    command.charge_firmware_command();
}

}  // namespace hcasim::host::commands
