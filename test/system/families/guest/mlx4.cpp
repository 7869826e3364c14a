#include <endian.h>
#include <infiniband/mlx4dv.h>

#include <atomic>

#include "test/system/families/guest/own_writes.h"

namespace {

struct Mlx4Write {
    mlx4_wqe_ctrl_seg control;
    mlx4_wqe_raddr_seg remote;
    mlx4_wqe_data_seg data;
};

}  // namespace

GUEST_CASE(mlx4_writes) {
    const guest::Loopback pair({63, 0});
    const guest::Endpoint& end = pair.near;
    mlx4dv_qp qp{};
    mlx4dv_cq cq{};
    mlx4dv_obj objects{};
    objects.qp = {end.qp, &qp};
    objects.cq = {end.cq, &cq};
    REQUIRE(mlx4dv_init_obj(&objects, MLX4DV_OBJ_QP | MLX4DV_OBJ_CQ) == 0);
    guest::time_writes(pair, [&](std::uint32_t index) {
        auto* ring = static_cast<std::uint8_t*>(qp.buf.buf) + qp.sq.offset;
        auto& wqe = *reinterpret_cast<Mlx4Write*>(ring + (index % qp.sq.wqe_cnt << qp.sq.wqe_shift));
        wqe.remote = {htobe64(end.peer.buffer), htobe32(end.peer.rkey), 0};
        wqe.data = {htobe32(8), htobe32(end.mr->lkey), htobe64(reinterpret_cast<std::uintptr_t>(end.buffer))};
        wqe.control.srcrb_flags = htobe32(MLX4_WQE_CTRL_CQ_UPDATE);
        wqe.control.fence_size = 3;
        std::atomic_thread_fence(std::memory_order_seq_cst);
        wqe.control.owner_opcode = htobe32(MLX4_OPCODE_RDMA_WRITE | index / qp.sq.wqe_cnt % 2 << 31);
        std::atomic_thread_fence(std::memory_order_seq_cst);
        *static_cast<volatile std::uint32_t*>(qp.sdb) = qp.doorbell_qpn;

        const std::size_t slot_end = std::size_t{index % cq.cqe_cnt + 1} * cq.cqe_size;
        const volatile auto& entry =
            reinterpret_cast<mlx4_cqe*>(static_cast<std::uint8_t*>(cq.buf.buf) + slot_end)[-1];
        const unsigned owner = index / cq.cqe_cnt % 2 * MLX4_CQE_OWNER_MASK;
        while (entry.owner_sr_opcode != (owner | MLX4_CQE_IS_SEND_MASK | MLX4_OPCODE_RDMA_WRITE)) {
        }
        *cq.set_ci_db = htobe32(index + 1);
    });
}
