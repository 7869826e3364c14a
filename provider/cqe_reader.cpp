#include "provider/cqe_reader.h"

#include "hcasim/dv.h"
#include "hcasim/mlx4/wqe.h"

namespace hcasim::provider {
namespace {

ibv_wc_status status_of(mlx4::Syndrome syndrome) {
    using mlx4::Syndrome;
    switch (syndrome) {
        case Syndrome::local_length:
            return IBV_WC_LOC_LEN_ERR;
        case Syndrome::local_qp_operation:
            return IBV_WC_LOC_QP_OP_ERR;
        case Syndrome::local_protection:
            return IBV_WC_LOC_PROT_ERR;
        case Syndrome::flushed:
            return IBV_WC_WR_FLUSH_ERR;
        case Syndrome::window_bind:
            return IBV_WC_MW_BIND_ERR;
        case Syndrome::bad_response:
            return IBV_WC_BAD_RESP_ERR;
        case Syndrome::local_access:
            return IBV_WC_LOC_ACCESS_ERR;
        case Syndrome::remote_invalid_request:
            return IBV_WC_REM_INV_REQ_ERR;
        case Syndrome::remote_access:
            return IBV_WC_REM_ACCESS_ERR;
        case Syndrome::remote_operation:
            return IBV_WC_REM_OP_ERR;
        case Syndrome::retry_exceeded:
            return IBV_WC_RETRY_EXC_ERR;
        case Syndrome::rnr_retry_exceeded:
            return IBV_WC_RNR_RETRY_EXC_ERR;
        case Syndrome::remote_aborted:
            return IBV_WC_REM_ABORT_ERR;
        default:
            return IBV_WC_GENERAL_ERR;
    }
}

void read_send_cqe(const mlx4::Cqe& cqe, ibv_wc& completion) {
    using mlx4::Opcode;
    const auto opcode = static_cast<Opcode>(cqe.opcode());
    const bool had_immediate = opcode == Opcode::send_immediate || opcode == Opcode::write_immediate;
    completion.wc_flags = had_immediate ? IBV_WC_WITH_IMM : 0;
    if (mlx4::is_write(opcode)) {
        completion.opcode = IBV_WC_RDMA_WRITE;
    } else if (opcode == Opcode::read) {
        completion.opcode = IBV_WC_RDMA_READ;
        completion.byte_len = cqe.byte_count.get();
    } else if (mlx4::is_atomic(opcode)) {
        completion.opcode = opcode == Opcode::compare_swap ? IBV_WC_COMP_SWAP : IBV_WC_FETCH_ADD;
        completion.byte_len = sizeof(std::uint64_t);
    } else if (opcode == Opcode::local_invalidate) {
        completion.opcode = IBV_WC_LOCAL_INV;
    } else if (opcode == Opcode::fast_register) {
        completion.opcode = HCASIMDV_WC_FAST_REG;
    } else {
        completion.opcode = opcode == Opcode::bind_window ? IBV_WC_BIND_MW : IBV_WC_SEND;
    }
}

void read_receive_cqe(const mlx4::Cqe& cqe, ibv_wc& completion) {
    using mlx4::CqeOpcode;
    const auto opcode = static_cast<CqeOpcode>(cqe.opcode());
    const std::uint32_t source = cqe.grh_path_qpn.get();
    completion.opcode =
        opcode == CqeOpcode::receive_write_immediate ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV;
    completion.byte_len = cqe.byte_count.get();
    completion.wc_flags = (source & mlx4::Cqe::grh_flag) != 0 ? IBV_WC_GRH : 0;
    if (opcode == CqeOpcode::receive_send_invalidate) {
        completion.wc_flags |= IBV_WC_WITH_INV;
        completion.invalidated_rkey = cqe.immediate.get();
    } else if (opcode != CqeOpcode::receive_send) {
        completion.wc_flags |= IBV_WC_WITH_IMM;
        completion.imm_data = cqe.immediate.raw();
    }
    completion.src_qp = source & mlx4::mask_24_bits;
    completion.dlid_path_bits = source >> 24 & 0x7f;
    completion.slid = cqe.source_lid.get();
    completion.sl = static_cast<std::uint8_t>(cqe.sl_vlan.get() >> 12);
    completion.pkey_index = cqe.immediate.get() & 0x7f;
}

}  // namespace

void read_cqe(const mlx4::Cqe& cqe, ibv_wc& completion) {
    completion.qp_num = cqe.qpn();
    if (cqe.is_error()) {
        completion.status = status_of(cqe.syndrome);
        completion.vendor_err = cqe.vendor_syndrome;
        return;
    }
    completion.status = IBV_WC_SUCCESS;
    if (cqe.is_send()) {
        read_send_cqe(cqe, completion);
    } else {
        read_receive_cqe(cqe, completion);
    }
}

}  // namespace hcasim::provider
