// As mlx4_ib answers libmlx4.
#include <rdma/mlx4-abi.h>

#include <algorithm>

#include "hcasim/mlx4/cqe.h"
#include "hcasim/mlx4/doorbell.h"
#include "hcasim/mlx4/limits.h"
#include "host/kernel/driver/family_driver.h"
#include "host/kernel/uverbs/command.h"
#include "host/kernel/uverbs/context.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::host {
namespace {

FamilyDriver::Traits mlx4_traits() {
    constexpr std::uint16_t half = mlx4::blueflame_half_bytes;
    const protocol::PageLayout doorbells{{{mlx4::SendDoorbell::offset, sizeof(mlx4::SendDoorbell)},
                                          {mlx4::CqDoorbell::offset, sizeof(mlx4::CqDoorbell), true}}};
    const protocol::PageLayout blueflame{{{0, half}, {half, half}}};
    // RoCE v2 is at index 1, where Soft-RoCE has it. The card's own is v1.
    return {mlx4::driver_abi_version,
            mlx4::family_limits,
            {doorbells, blueflame},
            {{false, false}, {true, true}, {true, false}},
            2,
            (1ULL << 48) - 1,
            false};
}

// What a queue of this shape grants is what the smallest request that leads to the shape is granted.
card::SendQueueGrant send_grant_of(bool datagram, std::uint32_t slots, std::uint32_t stride) {
    const std::uint32_t depth = slots - std::min(slots, mlx4::spare_wqes(stride));
    card::SendQueueGrant grant;
    for (std::uint32_t sges = 1; grant.stride < stride; ++sges) {
        grant = mlx4::grant_send_queue(datagram, depth, sges, 0);
    }
    return {stride, slots, depth, grant.max_sge, grant.max_inline};
}

class Mlx4Driver final : public FamilyDriver {
public:
    Mlx4Driver() : FamilyDriver(mlx4_traits()) {}

    void answer_opening(const KernelAdapter& adapter, UverbsCommand& command,
                        const ib_uverbs_get_context_resp& core) const override {
        mlx4_ib_alloc_ucontext_resp driver{};
        driver.cqe_size = cqe_bytes(adapter, command, 0);
        driver.dev_caps = driver.cqe_size > sizeof(mlx4::Cqe) ? MLX4_USER_DEV_CAP_LARGE_CQE : 0;
        if (adapter.parameters.device.extended_post_send) {
            driver.dev_caps |= mlx4::extended_post_send_capability;
        }
        if (adapter.is_ethernet()) {
            driver.dev_caps |= verb_checks::ethernet_capability;
        }
        driver.qp_tab_size = qp_table_size;
        if (adapter.parameters.hca.blueflame) {
            driver.bf_reg_size = card::blueflame_register_bytes;
            driver.bf_regs_per_page = mlx4::blueflame_registers_per_page;
        }
        command.respond(core, driver);
    }

    void answer_query(UverbsCommand& command, const ib_uverbs_ex_query_device_resp& core) const override {
        mlx4_uverbs_ex_query_device_resp driver{};
        driver.comp_mask = MLX4_IB_QUERY_DEV_RESP_MASK_CORE_CLOCK_OFFSET;  // the clock starts its page
        driver.response_length =
            static_cast<std::uint32_t>(std::min(sizeof driver, command.driver_response_room()));
        command.respond(core, driver);
    }

    std::uint32_t cqe_bytes(const KernelAdapter& adapter, const UverbsCommand& /*command*/,
                            std::size_t /*core_bytes*/) const override {
        return adapter.parameters.device.cqe_size == "32" ? 32 : 64;
    }

    void check_srq(const UverbsCommand& /*command*/, std::size_t /*core_bytes*/) const override {}

    // The driver chooses the send queue's shape, and the kernel the receive queue's.
    void plan_qp(Context& /*context*/, const UverbsCommand& command, std::size_t core_bytes,
                 QpPlan& plan) const override {
        namespace limits = mlx4::limits;
        const auto driver = command.driver_request<mlx4_ib_create_qp>(core_bytes);
        QpShape& shape = plan.shape;
        const bool datagram = shape.service == model::Service::ud;
        enforce(verb_checks::qp_size(plan.asked, datagram, traits.limits)
                    .unless_within("log_sq_bb_count", driver.log_sq_bb_count, 0,
                                   mlx4::ceil_log2(limits::max_wqes))
                    .unless_within("log_sq_stride", driver.log_sq_stride, mlx4::ceil_log2(mlx4::wqe_chunk),
                                   mlx4::ceil_log2(limits::max_send_stride))
                    .unless_within("inl_recv_sz", driver.inl_recv_sz, 0, 0));
        shape.send = send_grant_of(datagram, 1U << driver.log_sq_bb_count, 1U << driver.log_sq_stride);
        if (plan.has_srq || shape.service == model::Service::xrc_initiator) {
            require(plan.asked.max_recv_wr == 0, EINVAL,
                    "cap.max_recv_wr is {}, but the QP has no receive queue of its own",
                    plan.asked.max_recv_wr);
        } else {
            require(plan.asked.max_recv_wr != 0 && plan.asked.max_recv_sge != 0, EINVAL,
                    "cap.max_recv_wr or cap.max_recv_sge is 0");
            shape.receive = mlx4::grant_receive_queue(plan.asked.max_recv_wr, plan.asked.max_recv_sge);
        }
        const mlx4::QpBufferLayout layout = mlx4::lay_out_qp_buffer(
            shape.send.slots, shape.send.stride, shape.receive.slots, shape.receive.stride);
        plan.send_ring = driver.buf_addr + layout.send_offset;
        plan.receive_ring = driver.buf_addr + layout.receive_offset;
        plan.record = driver.db_addr;
    }

    std::optional<MappedPage> page_at(const Context& context, std::uint64_t offset) const override {
        using protocol::PageRole;
        if (offset == mlx4::uar_page_offset) {
            return MappedPage{PageRole::doorbells, mlx4::uar_offset(context.uar.get())};
        }
        if (offset == mlx4::blueflame_page_offset && context.adapter.parameters.hca.blueflame) {
            return MappedPage{PageRole::blueflame, mlx4::blueflame_offset(context.uar.get())};
        }
        return offset == mlx4::clock_page_offset ? std::optional(MappedPage{PageRole::clock, 0})
                                                 : std::nullopt;
    }

    std::string interrupt_name(std::uint32_t eqn) const override {
        return eqn == 0 ? "mlx4-async@pci:" : fmt::format("mlx4-{}@", eqn);
    }
};

}  // namespace

const FamilyDriver& mlx4_driver() {
    static const Mlx4Driver driver;
    return driver;
}

}  // namespace hcasim::host
