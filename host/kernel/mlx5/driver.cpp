// As an mlx5_ib without DEVX answers libmlx5, which then needs no ioctl. All the pages that a context maps
// stand for its one UAR.
#include <rdma/mlx5-abi.h>

#include <algorithm>

#include "hcasim/mlx5/entries.h"
#include "hcasim/mlx5/uar.h"
#include "host/kernel/driver/family_driver.h"
#include "host/kernel/uverbs/command.h"
#include "host/kernel/uverbs/context.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::host {
namespace {

// From published `ibv_devinfo -v` output of ConnectX-4 and -5.
constexpr card::FamilyLimits mlx5_limits{32768, 30, 828, 956, 32767, 16, true};
constexpr std::uint32_t longest_send_wqe = 1024;
constexpr std::uint32_t longest_receive_wqe = 512;
// A context gets so many BlueFlame registers at once, and its thread domains may map more.
constexpr std::uint32_t first_registers = 16;
constexpr std::uint32_t further_registers = 256;

FamilyDriver::Traits mlx5_traits() {
    protocol::PageLayout page{};
    std::size_t count = 0;
    for (; count < std::size_t{2} * mlx5::registers_per_page; ++count) {
        page.at(count) = {
            static_cast<std::uint16_t>(mlx5::first_register_offset + count * card::blueflame_half_bytes),
            card::blueflame_half_bytes};
    }
    page.at(count) = {mlx5::CqArming::offset, sizeof(mlx5::CqArming), true};
    return {MLX5_IB_UVERBS_ABI_VERSION,
            mlx5_limits,
            {page, {}},
            {{false, false}, {false, true}, {true, false}, {true, true}},
            0,
            INT64_MAX,
            true};
}

void check_qp_flags(std::uint32_t flags) {
    constexpr std::uint32_t offered =
        MLX5_QP_FLAG_SCATTER_CQE | MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_BFREG_INDEX;
    require((flags & MLX5_QP_FLAG_SIGNATURE) == 0, EOPNOTSUPP,
            "MLX5_QP_SIGNATURE is set, but signed WQEs are not modelled");
    enforce(Objection().unless_among("the driver's flags", flags, offered, EOPNOTSUPP));
}

// The kernel is not told how many requests the ring takes. This is exact unless the QP has ibv_wr_*, and then
// a little low.
card::SendQueueGrant send_grant_for(const QpPlan& plan, std::uint32_t chunks) {
    const std::uint32_t most_inline = plan.shape.service == model::Service::ud
                                          ? mlx5_limits.max_inline_datagram
                                          : mlx5_limits.max_inline_connected;
    const std::uint32_t wqe_chunks =
        card::ceil_div(longest_send_wqe - most_inline + plan.asked.max_inline_data, card::wqe_chunk);
    return {card::wqe_chunk, chunks, std::max(chunks / wqe_chunks, plan.asked.max_send_wr),
            plan.asked.max_send_sge, plan.asked.max_inline_data};
}

// The driver counts four registers to a page, of which it uses two. The very first takes only doorbells.
std::uint32_t choose_register(Context& context) {
    const std::uint32_t chosen = first_registers - 1 - context.qps_made++ % (first_registers - 1);
    return context.adapter.parameters.hca.blueflame
               ? chosen / mlx5::registers_per_page * 4 + chosen % mlx5::registers_per_page
               : 0;
}

class Mlx5Driver final : public FamilyDriver {
public:
    Mlx5Driver() : FamilyDriver(mlx5_traits()) {}

    void answer_opening(const KernelAdapter& /*adapter*/, UverbsCommand& command,
                        const ib_uverbs_get_context_resp& core) const override {
        struct Asked {
            mlx5_ib_alloc_ucontext_req registers;
            std::uint32_t flags;
        };
        // libmlx5 always asks for DEVX first, and then again without. The preload explains it if the program
        // needed DEVX.
        if (command.driver_request<Asked>(sizeof(ib_uverbs_get_context)).flags != 0) {
            throw DiagnosedRefusal{EOPNOTSUPP};
        }
        mlx5_ib_alloc_ucontext_resp driver{};
        driver.qp_tab_size = qp_table_size;
        driver.bf_reg_size = card::blueflame_register_bytes;
        driver.tot_bfregs = first_registers;
        driver.num_dyn_bfregs = further_registers;
        driver.cache_line_size = 64;
        driver.max_sq_desc_sz = longest_send_wqe;
        driver.max_rq_desc_sz = longest_receive_wqe;
        driver.max_send_wqebb = driver.max_recv_wr = mlx5_limits.max_qp_wr;
        driver.max_srq_recv_wr = mlx5_limits.max_srq_wr + 1;
        driver.num_ports = 1;
        driver.comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET;  // the clock starts its page
        driver.response_length = sizeof driver;
        driver.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE;
        driver.clock_info_versions = 1U << MLX5_IB_CLOCK_INFO_V1;
        driver.log_uar_size = card::ceil_log2(card::uar_page_bytes);
        driver.num_uars_per_page = 1;
        command.respond(core, driver);
    }

    void answer_query(UverbsCommand& command, const ib_uverbs_ex_query_device_resp& core) const override {
        mlx5_ib_query_device_resp driver{};
        driver.response_length =
            static_cast<std::uint32_t>(std::min(sizeof driver, command.driver_response_room()));
        command.respond(core, driver);
    }

    std::uint32_t cqe_bytes(const KernelAdapter& /*adapter*/, const UverbsCommand& command,
                            std::size_t core_bytes) const override {
        const auto driver = command.driver_request<mlx5_ib_create_cq>(core_bytes);
        require(driver.cqe_comp_en == 0 && driver.flags == 0, EOPNOTSUPP,
                "compressed and padded CQEs are not modelled");
        require(driver.cqe_size == sizeof(mlx5::Cqe64) || driver.cqe_size == 2 * sizeof(mlx5::Cqe64), EINVAL,
                "cqe_size is {}, and must be 64 or 128", driver.cqe_size);
        return driver.cqe_size;
    }

    void check_srq(const UverbsCommand& command, std::size_t core_bytes) const override {
        require(command.driver_request<mlx5_ib_create_srq>(core_bytes).flags == 0, EOPNOTSUPP,
                "MLX5_SRQ_SIGNATURE is set, but signed WQEs are not modelled");
    }

    // One buffer holds the receive queue, and then the send queue. A QP may lack either.
    void plan_qp(Context& context, const UverbsCommand& command, std::size_t core_bytes,
                 QpPlan& plan) const override {
        const auto driver = command.driver_request<mlx5_ib_create_qp>(core_bytes);
        check_qp_flags(driver.flags);
        const auto is_ring = [](std::uint32_t slots) {
            return slots <= mlx5_limits.max_qp_wr && (slots & (slots - 1)) == 0;
        };
        require(is_ring(driver.sq_wqe_count) && is_ring(driver.rq_wqe_count), EINVAL,
                "the queues have {} and {} slots, but each must have a power of two up to {}",
                driver.sq_wqe_count, driver.rq_wqe_count, mlx5_limits.max_qp_wr);
        QpShape& shape = plan.shape;
        shape.send = send_grant_for(plan, driver.sq_wqe_count);
        if (driver.rq_wqe_count != 0) {
            enforce(Objection().unless_within("rq_wqe_shift", driver.rq_wqe_shift,
                                              card::ceil_log2(card::wqe_unit),
                                              card::ceil_log2(longest_receive_wqe)));
            shape.receive = {1U << driver.rq_wqe_shift, driver.rq_wqe_count,
                             (1U << driver.rq_wqe_shift) / card::wqe_unit};
        }
        plan.receive_ring = driver.buf_addr;
        plan.send_ring = driver.buf_addr + std::uint64_t{shape.receive.slots} * shape.receive.stride;
        plan.record = driver.db_addr;
        plan.register_index = choose_register(context);
        if (shape.service == model::Service::xrc_initiator) {
            shape.receive = {};
        }
        const bool scatters = (driver.flags & MLX5_QP_FLAG_SCATTER_CQE) != 0;
        const bool is_reliable = shape.service == model::Service::rc;
        plan.receive_bytes_in_cqe =
            scatters && (is_reliable || shape.service == model::Service::uc) ? plan.receive_cqe_bytes / 2 : 0;
        const bool has_cqes = shape.signals_all || (driver.flags & MLX5_QP_FLAG_ALLOW_SCATTER_CQE) != 0;
        plan.response_bytes_in_cqe = scatters && is_reliable && has_cqes ? plan.send_cqe_bytes / 2 : 0;
    }

    // The page's number holds a command above an index of 8 bits.
    std::optional<MappedPage> page_at(const Context& context, std::uint64_t offset) const override {
        const std::uint64_t page = offset / card::uar_page_bytes;
        const MappedPage doorbells{protocol::PageRole::doorbells, card::uar_offset(context.uar.get())};
        switch (page >> 8) {
            case MLX5_IB_MMAP_REGULAR_PAGE:
            case MLX5_IB_MMAP_WC_PAGE:
            case MLX5_IB_MMAP_NC_PAGE:
                return page % 256 < first_registers / mlx5::registers_per_page ? std::optional(doorbells)
                                                                               : std::nullopt;
            case MLX5_IB_MMAP_ALLOC_WC:
                return page % 256 < further_registers / mlx5::registers_per_page ? std::optional(doorbells)
                                                                                 : std::nullopt;
            case MLX5_IB_MMAP_CLOCK_INFO:
                return MappedPage{protocol::PageRole::calendar, 0};
            case MLX5_IB_MMAP_CORE_CLOCK:
                return MappedPage{protocol::PageRole::clock, 0};
            default:
                return std::nullopt;
        }
    }

    std::string interrupt_name(std::uint32_t eqn) const override {
        return eqn == 0 ? "mlx5_async0@pci:" : fmt::format("mlx5_comp{}@pci:", eqn - 1);
    }
};

}  // namespace

const FamilyDriver& mlx5_driver() {
    static const Mlx5Driver driver;
    return driver;
}

}  // namespace hcasim::host
