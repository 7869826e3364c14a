#include "provider/context.h"

#include <dlfcn.h>

#include <cstring>
#include <memory>
#include <mutex>

#include "hcasim/mlx4/cqe.h"
#include "hcasim/mlx4/limits.h"
#include "hcasim/mlx4/wqe.h"
#include "host/protocol/verb_checks.h"
#include "provider/direct_verbs.h"
#include "provider/errors.h"
#include "provider/kernel_command.h"
#include "provider/verbs.h"

namespace hcasim::provider {

UserContext::UserContext(int command_fd, const mlx4_ib_alloc_ucontext_resp& offer)
    : cqe_size_((offer.dev_caps & MLX4_USER_DEV_CAP_LARGE_CQE) != 0 ? offer.cqe_size : sizeof(mlx4::Cqe)),
      offers_extended_post_send_((offer.dev_caps & mlx4::extended_post_send_capability) != 0),
      is_ethernet_((offer.dev_caps & verb_checks::ethernet_capability) != 0),
      qps_(offer.qp_tab_size),
      xrc_srqs_(offer.qp_tab_size),
      uar_(Mapping::of_device(command_fd, mlx4::uar_page_offset)),
      clock_page_(Mapping::of_device(command_fd, mlx4::clock_page_offset, Mapping::Use::read_only)),
      blueflame_bytes_(offer.bf_reg_size / 2) {
    if (blueflame_bytes_ != 0) {
        blueflame_page_ = Mapping::of_device(command_fd, mlx4::blueflame_page_offset);
    }
}

// The register is read a half at a time, so a carry between the two loads means trying again.
std::uint64_t UserContext::read_clock() const {
    const auto half = [this](int index) {
        const auto* words = reinterpret_cast<const volatile std::uint32_t*>(clock_page_.data());
        return mlx4::Be32::from_raw(words[index]).get();
    };
    for (;;) {
        const std::uint32_t high = half(0);
        const std::uint32_t low = half(1);
        if (half(0) == high) {
            return std::uint64_t{high} << 32 | low;
        }
    }
}

// Whole chunks leave the core as one write each. The halves of the register alternate, so that the next WQE
// cannot mix with this one.
void UserContext::write_blueflame(const void* wqe, std::uint32_t size) {
    const std::lock_guard guard(blueflame_lock_);
    order_stores_for_device();
    std::memcpy(blueflame_page_.data() + blueflame_offset_, wqe,
                std::size_t{mlx4::ceil_div(size, mlx4::wqe_chunk)} * mlx4::wqe_chunk);
    flush_write_combining();
    blueflame_offset_ ^= blueflame_bytes_;
}

UserContext* verbs::open_context(ibv_context* context) noexcept {
    return created_by({"ibv_open_device", context}, [&] {
        ib_uverbs_get_context request{};
        ib_uverbs_get_context_resp response{};
        mlx4_ib_alloc_ucontext_resp offer{};
        execute(context, IB_USER_VERBS_CMD_GET_CONTEXT, {&request}, {&response, &offer});
        context->async_fd = static_cast<int>(response.async_fd);
        context->num_comp_vectors = static_cast<int>(response.num_comp_vectors);
        // The limits are known, but opening is to take as long as with libmlx4, which asks for them.
        ibv_device_attr_ex device{};
        if (const int error = query_device_ex(context, nullptr, &device, sizeof device); error != 0) {
            throw KernelRefusal{error};
        }
        return std::make_unique<UserContext>(context->cmd_fd, offer).release();
    });
}

void verbs::announce_context(ibv_context* context) noexcept {
    if (void* hook = dlsym(RTLD_DEFAULT, "hcasim_watch_context")) {
        reinterpret_cast<void (*)(ibv_context*)>(hook)(context);
    }
    if (void* hook = dlsym(RTLD_DEFAULT, "hcasim_offer_direct_verbs")) {
        reinterpret_cast<void (*)(ibv_context*, const hcasimdv_ops*)>(hook)(context, &direct_verbs());
    }
}

void verbs::close_context(UserContext* context) noexcept {
    delete context;
}

}  // namespace hcasim::provider
