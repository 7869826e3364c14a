#include "provider/request_builder.h"

#include <algorithm>
#include <utility>

#include "provider/errors.h"
#include "provider/queue_pair.h"

namespace hcasim::provider {
namespace {

std::uint64_t operations_of(ibv_qp_type type) {
    constexpr std::uint64_t datagram = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
    constexpr std::uint64_t connected = datagram | IBV_QP_EX_WITH_RDMA_WRITE |
                                        IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | IBV_QP_EX_WITH_LOCAL_INV |
                                        IBV_QP_EX_WITH_BIND_MW;
    constexpr std::uint64_t reliable = connected | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_SEND_WITH_INV |
                                       IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
                                       IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;
    if (type == IBV_QPT_UD) {
        return datagram;
    }
    return type == IBV_QPT_UC ? connected : reliable;
}

RequestBuilder& builder_of(ibv_qp_ex* qp) {
    return *static_cast<UserQp&>(qp->qp_base).builder;
}

void install_operations(ibv_qp_ex& entries) {
    entries.wr_send = [](ibv_qp_ex* qp) { builder_of(qp).begin(IBV_WR_SEND, IBV_QP_EX_WITH_SEND); };
    entries.wr_send_imm = [](ibv_qp_ex* qp, __be32 immediate) {
        builder_of(qp).begin(IBV_WR_SEND_WITH_IMM, IBV_QP_EX_WITH_SEND_WITH_IMM).imm_data = immediate;
    };
    entries.wr_send_inv = [](ibv_qp_ex* qp, std::uint32_t rkey) {
        builder_of(qp).begin(IBV_WR_SEND_WITH_INV, IBV_QP_EX_WITH_SEND_WITH_INV).invalidate_rkey = rkey;
    };
    entries.wr_rdma_write = [](ibv_qp_ex* qp, std::uint32_t rkey, std::uint64_t address) {
        builder_of(qp).begin(IBV_WR_RDMA_WRITE, IBV_QP_EX_WITH_RDMA_WRITE).wr.rdma = {address, rkey};
    };
    entries.wr_rdma_write_imm = [](ibv_qp_ex* qp, std::uint32_t rkey, std::uint64_t address,
                                   __be32 immediate) {
        ibv_send_wr& request =
            builder_of(qp).begin(IBV_WR_RDMA_WRITE_WITH_IMM, IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM);
        request.wr.rdma = {address, rkey};
        request.imm_data = immediate;
    };
    entries.wr_rdma_read = [](ibv_qp_ex* qp, std::uint32_t rkey, std::uint64_t address) {
        builder_of(qp).begin(IBV_WR_RDMA_READ, IBV_QP_EX_WITH_RDMA_READ).wr.rdma = {address, rkey};
    };
    entries.wr_atomic_cmp_swp = [](ibv_qp_ex* qp, std::uint32_t rkey, std::uint64_t address,
                                   std::uint64_t compare, std::uint64_t swap) {
        builder_of(qp).begin(IBV_WR_ATOMIC_CMP_AND_SWP, IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP).wr.atomic = {
            address, compare, swap, rkey};
    };
    entries.wr_atomic_fetch_add = [](ibv_qp_ex* qp, std::uint32_t rkey, std::uint64_t address,
                                     std::uint64_t add) {
        builder_of(qp).begin(IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD).wr.atomic = {
            address, add, 0, rkey};
    };
    entries.wr_bind_mw = [](ibv_qp_ex* qp, ibv_mw* mw, std::uint32_t rkey, const ibv_mw_bind_info* range) {
        builder_of(qp).begin(IBV_WR_BIND_MW, IBV_QP_EX_WITH_BIND_MW).bind_mw = {mw, rkey, *range};
    };
    entries.wr_local_inv = [](ibv_qp_ex* qp, std::uint32_t rkey) {
        builder_of(qp).begin(IBV_WR_LOCAL_INV, IBV_QP_EX_WITH_LOCAL_INV).invalidate_rkey = rkey;
    };
}

void install_setters(ibv_qp_ex& entries) {
    entries.wr_set_ud_addr = [](ibv_qp_ex* qp, ibv_ah* ah, std::uint32_t qpn, std::uint32_t qkey) {
        builder_of(qp).latest().wr.ud = {ah, qpn, qkey};
    };
    entries.wr_set_xrc_srqn = [](ibv_qp_ex* qp, std::uint32_t srqn) {
        builder_of(qp).latest().qp_type.xrc.remote_srqn = srqn;
    };
    entries.wr_set_sge = [](ibv_qp_ex* qp, std::uint32_t lkey, std::uint64_t address, std::uint32_t length) {
        const ibv_sge only{address, length, lkey};
        builder_of(qp).set_gather_list(&only, 1);
    };
    entries.wr_set_sge_list = [](ibv_qp_ex* qp, std::size_t count, const ibv_sge* list) {
        builder_of(qp).set_gather_list(list, count);
    };
    entries.wr_set_inline_data = [](ibv_qp_ex* qp, void* address, std::size_t length) {
        const ibv_data_buf only{address, length};
        builder_of(qp).set_inline_data(&only, 1);
    };
    entries.wr_set_inline_data_list = [](ibv_qp_ex* qp, std::size_t count, const ibv_data_buf* list) {
        builder_of(qp).set_inline_data(list, count);
    };
}

}  // namespace

RequestBuilder::RequestBuilder(UserQp& qp, std::uint64_t operations)
    : qp_(qp),
      extended_(qp.extend()),
      operations_(operations),
      requests_(qp.sends.max_wr),
      gather_lists_(requests_.size() * qp.sends.max_sge),
      inline_data_(requests_.size() * qp.max_inline) {
    enforce(Objection().unless_among("send_ops_flags", operations, operations_of(qp.qp_type), EOPNOTSUPP));
    extended_.wr_start = [](ibv_qp_ex* self) { builder_of(self).start(); };
    extended_.wr_complete = [](ibv_qp_ex* self) { return builder_of(self).complete(); };
    extended_.wr_abort = [](ibv_qp_ex* self) { builder_of(self).abort(); };
    install_operations(extended_);
    install_setters(extended_);
}

void RequestBuilder::start() {
    lock_.lock();
    count_ = 0;
    error_ = 0;
    reason_ = nullptr;
}

void RequestBuilder::fail(int error, const char* reason) {
    if (error_ == 0) {
        error_ = error;
        reason_ = reason;
    }
}

void RequestBuilder::check(const ibv_send_wr& request) {
    if (qp_.qp_type == IBV_QPT_UD && request.wr.ud.ah == nullptr) {
        fail(EINVAL, "a datagram lacks its ibv_wr_set_ud_addr");
    } else if (qp_.state < IBV_QPS_RTS) {
        fail(EINVAL, "the QP has not reached RTS");
    } else if (const int error = qp_.reason_to_refuse(request); error != 0) {
        fail(error, "an atomic, a bind or an invalidation needs the room of one SGE of cap.max_send_sge");
    }
}

int RequestBuilder::complete() {
    for (std::size_t index = 0; index < count_; ++index) {
        check(requests_[index]);
        requests_[index].next = index + 1 < count_ ? &requests_[index + 1] : nullptr;
    }
    if (count_ > qp_.sends.room()) {
        fail(ENOMEM, "the batch has more requests than are free of cap.max_send_wr");
    }
    if (error_ == 0 && count_ > 0) {
        // By the public entry, where a simulator charges the post.
        ibv_send_wr* refused = nullptr;
        error_ = ibv_post_send(&qp_, requests_.data(), &refused);
    }
    const int error = error_;
    const char* const news = std::exchange(told_, reason_) != reason_ ? reason_ : nullptr;
    lock_.unlock();
    if (news != nullptr) {
        complain({"ibv_wr_complete", qp_.context}, Objection().unless(false, error, "%s", news));
    }
    return error;
}

ibv_send_wr& RequestBuilder::begin(ibv_wr_opcode opcode, std::uint64_t operation) {
    if ((operations_ & operation) == 0) {
        fail(EINVAL, "the QP's send_ops_flags lack one of the operations");
    } else if (count_ == requests_.size()) {
        fail(ENOMEM, "the batch has more requests than are free of cap.max_send_wr");
    }
    if (error_ != 0) {
        return ignored_;
    }
    ibv_send_wr& request = requests_[count_];
    request = {};
    request.wr_id = extended_.wr_id;
    request.opcode = opcode;
    request.send_flags = extended_.wr_flags & ~IBV_SEND_INLINE;  // here the setter decides
    request.sg_list = &gather_lists_[count_++ * qp_.sends.max_sge];
    return request;
}

ibv_send_wr& RequestBuilder::latest() {
    if (count_ == 0) {
        fail(EINVAL, "an ibv_wr_set_* call came before any operation");
    }
    return error_ != 0 ? ignored_ : requests_[count_ - 1];
}

void RequestBuilder::set_gather_list(const ibv_sge* list, std::size_t count) {
    ibv_send_wr& request = latest();
    if (count > qp_.sends.max_sge) {
        fail(ENOMEM, "a request has more SGEs than cap.max_send_sge");
    }
    if (error_ == 0) {
        // Code for this interface expects an empty entry to do no harm, and in a READ it would.
        const auto holds_bytes = [](const ibv_sge& entry) { return entry.length != 0; };
        request.num_sge = static_cast<int>(std::copy_if(list, list + count, request.sg_list, holds_bytes) -
                                           request.sg_list);
    }
}

void RequestBuilder::set_inline_data(const ibv_data_buf* list, std::size_t count) {
    ibv_send_wr& request = latest();
    if (error_ != 0) {
        return;
    }
    std::uint8_t* const copy = &inline_data_[(count_ - 1) * qp_.max_inline];
    std::uint32_t length = 0;
    for (std::size_t index = 0; index < count; ++index) {
        if (list[index].length > qp_.max_inline - length) {
            return fail(ENOMEM, "a request has more inline bytes than cap.max_inline_data");
        }
        std::copy_n(static_cast<const std::uint8_t*>(list[index].addr), list[index].length, copy + length);
        length += static_cast<std::uint32_t>(list[index].length);
    }
    request.sg_list[0] = {reinterpret_cast<std::uintptr_t>(copy), length, 0};
    request.num_sge = 1;
    request.send_flags |= IBV_SEND_INLINE;
}

}  // namespace hcasim::provider
