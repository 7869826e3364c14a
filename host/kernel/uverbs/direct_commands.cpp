// What <hcasim/dv.h> lets a program do that only kernel code can do on a card.
#include "host/protocol/direct_commands.h"

#include "hcasim/dv.h"
#include "host/kernel/uverbs/commands.h"

namespace hcasim::host::commands {
namespace {

struct DmaMapping final : VerbsObject {
    DmaMapping(KernelAdapter& adapter, Pin pages) : VerbsObject(adapter), pages(std::move(pages)) {}

    std::string name() const override { return "a DMA mapping"; }

    Pin pages;
};

struct FastRegion final : VerbsObject {
    FastRegion(std::shared_ptr<ProtectionDomain> domain, Pin page_list)
        : VerbsObject(domain->adapter),
          pd(std::move(domain)),
          page_list(std::move(page_list)),
          mpt(adapter.mpts, nullptr, "regions (max_mr)") {
        model::MptEntry entry;
        entry.kind = model::MptEntry::Kind::fast_region;
        entry.key = key();
        entry.pd = pd->pdn.get();
        adapter.firmware.sw2hw_mpt(entry);
    }
    ~FastRegion() override { adapter.firmware.hw2sw_mpt(key()); }

    std::string name() const override { return fmt::format("the fast region with key {:#x}", key()); }
    bool uses(const VerbsObject* other) const override { return other == pd.get(); }
    std::uint32_t key() const { return mpt.get() << 8; }

    std::shared_ptr<ProtectionDomain> pd;
    Pin page_list;
    decltype(KernelAdapter::mpts)::Lease mpt;
};

void require_kernel_path(const Context& context) {
    require(context.on_kernel_path, EPERM, "the context is not on HCASIMDV_PATH_KERNEL");
}

}  // namespace

void set_path(Context& context, UverbsCommand& command) {
    context.on_kernel_path = command.request<direct::SetPath>().kernel != 0;
}

void dma_map(Context& context, UverbsCommand& command) {
    const auto request = command.request<direct::DmaMap>();
    require_kernel_path(context);
    require(request.length > 0 && request.address + request.length > request.address, EINVAL,
            "length is {}, so the range is empty or wraps round", request.length);
    require(command.caller().memory->is_mapped(request.address, request.length, true), EFAULT,
            "the {} bytes at address {:#x} are not all writable memory", request.length, request.address);
    auto mapping = std::make_shared<DmaMapping>(
        context.adapter, command.pin(request.address, request.length, MemoryUse::payload));
    command.respond(direct::Created{mapping->pages.address(), context.objects.next_handle(), 0});
    context.objects.add(std::move(mapping));
}

void dma_unmap(Context& context, UverbsCommand& command) {
    context.objects.destroy<DmaMapping>(command.request<direct::Destroy>().handle, "mapping");
}

void alloc_fast_mr(Context& context, UverbsCommand& command) {
    const auto request = command.request<direct::AllocFastMr>();
    require_kernel_path(context);
    enforce(Objection().unless_within("max_pages", request.max_pages, 1, HCASIMDV_MAX_FAST_REG_PAGES));
    auto region = std::make_shared<FastRegion>(
        context.objects.use<ProtectionDomain>(request.pd_handle, "pd"),
        command.pin_aligned(request.page_list, page_bytes, page_bytes, MemoryUse::work_queue));
    command.respond(
        direct::Created{region->page_list.address(), context.objects.next_handle(), region->key()});
    command.charge_firmware_command();
    context.objects.add(std::move(region));
}

void free_fast_mr(Context& context, UverbsCommand& command) {
    context.objects.destroy<FastRegion>(command.request<direct::Destroy>().handle, "mr");
    command.charge_firmware_command();
}

}  // namespace hcasim::host::commands
