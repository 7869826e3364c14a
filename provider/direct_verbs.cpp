#include "provider/direct_verbs.h"

#include <memory>

#include "hcasim/mlx4/limits.h"
#include "host/protocol/direct_commands.h"
#include "provider/context.h"
#include "provider/errors.h"
#include "provider/kernel_command.h"

namespace hcasim::provider {
namespace {

// libibverbs takes a region of any kind but 0 to have no memory of its own.
constexpr int fast_region_kind = 1;

struct UserFastRegion : abi::Mr {
    Mapping page_list = Mapping::for_dma(HCASIMDV_PAGE_SIZE);
    std::uint64_t page_list_on_bus = 0;
    std::uint32_t max_pages = 0;
};

const hcasimdv_fast_reg_wr& as_registration(const ibv_send_wr& request) {
    return reinterpret_cast<const hcasimdv_fast_reg_wr&>(request);
}

int set_path(ibv_context* context, hcasimdv_path path) noexcept {
    return error_number_of({"hcasimdv_set_path", context}, [&] {
        require(path == HCASIMDV_PATH_USER || path == HCASIMDV_PATH_KERNEL, EINVAL,
                "path is neither HCASIMDV_PATH_USER nor HCASIMDV_PATH_KERNEL");
        direct::SetPath request{path == HCASIMDV_PATH_KERNEL ? 1U : 0U};
        execute(context, direct::set_path, {&request});
        abi::context_of(context).on_kernel_path = path == HCASIMDV_PATH_KERNEL;
    });
}

int allow_blueflame(ibv_context* context, int allowed) noexcept {
    abi::context_of(context).allows_blueflame = allowed != 0;
    return 0;
}

int dma_map(ibv_context* context, void* address, std::size_t length, hcasimdv_dma_mapping* mapping) noexcept {
    return error_number_of({"hcasimdv_dma_map", context}, [&] {
        direct::DmaMap request{0, address_of(address), length};
        direct::Created response{};
        execute(context, direct::dma_map, {&request}, {&response});
        *mapping = {response.bus_address, response.handle};
    });
}

int dma_unmap(ibv_context* context, const hcasimdv_dma_mapping* mapping) noexcept {
    return error_number_of({"hcasimdv_dma_unmap", context}, [&] {
        require(abi::context_of(context).on_kernel_path, EPERM, "the context is not on HCASIMDV_PATH_KERNEL");
        direct::Destroy request{mapping->handle};
        execute(context, direct::dma_unmap, {&request});
    });
}

ibv_mr* alloc_fast_mr(ibv_pd* pd, std::uint32_t max_pages) noexcept {
    return created_by({"hcasimdv_alloc_fast_mr", pd->context}, [&]() -> ibv_mr* {
        auto region = std::make_unique<UserFastRegion>();
        direct::AllocFastMr request{0, address_of(region->page_list.data()), pd->handle, max_pages};
        direct::Created response{};
        execute(pd->context, direct::alloc_fast_mr, {&request}, {&response});
        region->context = pd->context;
        region->pd = pd;
        region->handle = response.handle;
        region->lkey = region->rkey = response.key;
        region->kind = fast_region_kind;
        region->page_list_on_bus = response.bus_address;
        region->max_pages = max_pages;
        return region.release();
    });
}

}  // namespace

const hcasimdv_ops& direct_verbs() {
    static constexpr hcasimdv_ops operations{
        HCASIMDV_VERSION, mlx4::reserved_lkey, set_path, allow_blueflame, dma_map,
        dma_unmap,        alloc_fast_mr,       nullptr,  nullptr};
    return operations;
}

bool is_fast_region(const ibv_mr& mr) {
    return static_cast<const abi::Mr&>(mr).kind == fast_region_kind;
}

void destroy_fast_region(ibv_mr* mr) {
    direct::Destroy request{mr->handle};
    execute(mr->context, direct::free_fast_mr, {&request});
    delete static_cast<UserFastRegion*>(mr);
}

bool is_valid_fast_registration(const ibv_send_wr& request) {
    const hcasimdv_fast_reg_wr& wanted = as_registration(request);
    if (request.num_sge != 0 || wanted.mr == nullptr || !is_fast_region(*wanted.mr) ||
        wanted.pages == nullptr) {
        return false;
    }
    const std::uint64_t covered = std::uint64_t{wanted.page_count} * HCASIMDV_PAGE_SIZE;
    return wanted.page_count <= static_cast<const UserFastRegion*>(wanted.mr)->max_pages &&
           wanted.length <= covered && wanted.iova % HCASIMDV_PAGE_SIZE <= covered - wanted.length;
}

mlx4::FastRegisterSegment fast_register_segment(const ibv_send_wr& request) {
    namespace right = mlx4::wqe_access;
    constexpr std::uint64_t present_flag = 1;
    const hcasimdv_fast_reg_wr& wanted = as_registration(request);
    const auto& region = *static_cast<const UserFastRegion*>(wanted.mr);
    auto* entries = reinterpret_cast<mlx4::Be64*>(region.page_list.data());
    for (std::uint32_t page = 0; page < wanted.page_count; ++page) {
        entries[page].set(wanted.pages[page] | present_flag);
    }

    const auto granting = [&](unsigned asked, std::uint32_t flag) {
        return (wanted.access & asked) != 0 ? flag : 0;
    };
    mlx4::FastRegisterSegment segment{};
    segment.access.set(right::local_read | granting(IBV_ACCESS_LOCAL_WRITE, right::local_write) |
                       granting(IBV_ACCESS_REMOTE_READ, right::remote_read) |
                       granting(IBV_ACCESS_REMOTE_WRITE, right::remote_write) |
                       granting(IBV_ACCESS_REMOTE_ATOMIC, right::atomic));
    segment.key.set(wanted.key);
    segment.page_list.set(region.page_list_on_bus);
    segment.iova.set(wanted.iova);
    segment.length.set(wanted.length);
    segment.log_page_size.set(mlx4::ceil_log2(HCASIMDV_PAGE_SIZE));
    return segment;
}

}  // namespace hcasim::provider
