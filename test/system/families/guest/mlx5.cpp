#include <endian.h>
#include <infiniband/mlx5dv.h>

#include <atomic>
#include <cerrno>

#include "test/system/families/guest/own_writes.h"

namespace {

struct Mlx5Write {
    mlx5_wqe_ctrl_seg control;
    mlx5_wqe_raddr_seg remote;
    mlx5_wqe_data_seg data;
};

}  // namespace

// With the argument "blueflame" it copies the whole WQE to the register, and otherwise its first word.
GUEST_CASE(mlx5_writes) {
    const guest::Loopback pair({63});
    const guest::Endpoint& end = pair.near;
    mlx5dv_qp qp{};
    mlx5dv_cq cq{};
    mlx5dv_obj objects{};
    objects.qp = {end.qp, &qp};
    objects.cq = {end.cq, &cq};
    REQUIRE(mlx5dv_init_obj(&objects, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ) == 0);
    const std::size_t words = argument == "blueflame" ? 8 : 1;
    guest::time_writes(pair, [&](std::uint32_t index) {
        auto* slot = static_cast<std::uint64_t*>(qp.sq.buf) + std::size_t{8} * (index % qp.sq.wqe_cnt);
        Mlx5Write wqe{};
        mlx5dv_set_ctrl_seg(&wqe.control, index, MLX5_OPCODE_RDMA_WRITE, 0, end.qp->qp_num,
                            MLX5_WQE_CTRL_CQ_UPDATE, 3, 0, 0);
        wqe.remote = {htobe64(end.peer.buffer), htobe32(end.peer.rkey), 0};
        mlx5dv_set_data_seg(&wqe.data, 8, end.mr->lkey, reinterpret_cast<std::uintptr_t>(end.buffer));
        std::memcpy(slot, &wqe, sizeof wqe);
        qp.dbrec[MLX5_SND_DBR] = htobe32((index + 1) & 0xffff);
        std::atomic_thread_fence(std::memory_order_seq_cst);
        volatile auto* doorbell = static_cast<std::uint64_t*>(qp.bf.reg) + index % 2 * qp.bf.size / 8;
        for (std::size_t word = 0; word < words; ++word) {
            doorbell[word] = slot[word];
        }
        const volatile auto& entry = static_cast<mlx5_cqe64*>(cq.buf)[index % cq.cqe_cnt];
        while (entry.op_own != (MLX5_CQE_REQ << 4 | index / cq.cqe_cnt % 2)) {
        }
        REQUIRE(be16toh(entry.wqe_counter) == index);
        cq.dbrec[0] = htobe32(index + 1);
    });
}

GUEST_CASE(mlx5_offers) {
    const guest::Endpoint end;
    mlx5dv_context device{};
    REQUIRE(mlx5dv_query_device(end.context, &device) == 0);

    ibv_qp_init_attr_ex wanted{};
    wanted.send_cq = wanted.recv_cq = end.cq;
    wanted.cap = {4, 4, 1, 1, 0};
    wanted.qp_type = IBV_QPT_RC;
    wanted.comp_mask = IBV_QP_INIT_ATTR_PD;
    wanted.pd = end.pd;
    mlx5dv_qp_init_attr own{};
    own.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
    own.create_flags = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE;
    ibv_qp* qp = mlx5dv_create_qp(end.context, &wanted, &own);
    REQUIRE(qp != nullptr && ibv_destroy_qp(qp) == 0);

    wanted.qp_type = IBV_QPT_DRIVER;
    wanted.cap.max_recv_wr = wanted.cap.max_recv_sge = 0;
    own.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_DC;
    own.dc_init_attr.dc_type = MLX5DV_DCTYPE_DCI;
    REQUIRE(mlx5dv_create_qp(end.context, &wanted, &own) == nullptr);
    guest::report("dc_error", errno);

    mlx5dv_context_attr devx{MLX5DV_CONTEXT_FLAGS_DEVX, 0};
    REQUIRE(mlx5dv_open_device(end.context->device, &devx) == nullptr);
    guest::report("devx_error", errno);
}
