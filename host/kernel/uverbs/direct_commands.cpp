// What <hcasim/dv.h> lets a program do that only kernel code can do on a card.
#include "host/protocol/direct_commands.h"

#include "hcasim/dv.h"
#include "host/kernel/uverbs/commands.h"

namespace hcasim::host::commands {
namespace {

struct DmaMapping final : VerbsObject {
    DmaMapping(KernelAdapter& adapter, Pin pages) : VerbsObject(adapter), pages(std::move(pages)) {}

    Pin pages;
};

struct FastRegion final : VerbsObject {
    FastRegion(std::shared_ptr<ProtectionDomain> domain, Pin page_list)
        : VerbsObject(domain->adapter),
          pd(std::move(domain)),
          page_list(std::move(page_list)),
          mpt(adapter.mpts, nullptr) {
        model::MptEntry entry;
        entry.kind = model::MptEntry::Kind::fast_region;
        entry.key = key();
        entry.pd = pd->pdn.get();
        adapter.firmware.sw2hw_mpt(entry);
    }
    ~FastRegion() override { adapter.firmware.hw2sw_mpt(key()); }

    std::uint32_t key() const { return mpt.get() << 8; }

    std::shared_ptr<ProtectionDomain> pd;
    Pin page_list;
    decltype(KernelAdapter::mpts)::Lease mpt;
};

}  // namespace

void set_path(Context& context, UverbsCommand& command) {
    context.on_kernel_path = command.request<direct::SetPath>().kernel != 0;
}

void dma_map(Context& context, UverbsCommand& command) {
    const auto request = command.request<direct::DmaMap>();
    require(context.on_kernel_path, EPERM);
    require(request.length > 0 && request.address + request.length > request.address);
    require(command.caller().memory->is_mapped(request.address, request.length, true), EFAULT);
    auto mapping = std::make_shared<DmaMapping>(
        context.adapter, command.pin(request.address, request.length, MemoryUse::payload));
    command.respond(direct::Created{mapping->pages.address(), context.objects.next_handle(), 0});
    context.objects.add(std::move(mapping));
}

void dma_unmap(Context& context, UverbsCommand& command) {
    context.objects.destroy<DmaMapping>(command.request<direct::Destroy>().handle);
}

void alloc_fast_mr(Context& context, UverbsCommand& command) {
    const auto request = command.request<direct::AllocFastMr>();
    require(context.on_kernel_path, EPERM);
    require(request.max_pages >= 1 && request.max_pages <= HCASIMDV_MAX_FAST_REG_PAGES);
    auto region = std::make_shared<FastRegion>(
        context.objects.use<ProtectionDomain>(request.pd_handle),
        command.pin_aligned(request.page_list, page_bytes, page_bytes, MemoryUse::work_queue));
    command.respond(
        direct::Created{region->page_list.address(), context.objects.next_handle(), region->key()});
    command.charge_firmware_command();
    context.objects.add(std::move(region));
}

void free_fast_mr(Context& context, UverbsCommand& command) {
    context.objects.destroy<FastRegion>(command.request<direct::Destroy>().handle);
    command.charge_firmware_command();
}

}  // namespace hcasim::host::commands
