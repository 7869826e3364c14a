#include "host/preload/request_batches.h"

#include <algorithm>
#include <array>

#include "host/preload/activity.h"
#include "host/preload/evidence.h"
#include "host/preload/posting.h"
#include "host/preload/wrapping.h"

namespace hcasim::preload {
namespace {

struct BuiltRequest {
    const ibv_qp_ex* qp = nullptr;
    std::uint64_t wr_id = 0;
    ibv_wr_opcode opcode = IBV_WR_SEND;
    WqeWork work{};
    ibv_sge first_piece{};
};

// A longer batch is charged in parts.
thread_local std::array<BuiltRequest, 32> built_requests;
thread_local std::size_t built_count = 0;
thread_local const ibv_qp_ex* charged_in_part = nullptr;

struct OpenBatch {
    const ibv_qp* qp = nullptr;
    const OwnThread* thread = nullptr;
};
std::array<OpenBatch, protocol::max_threads> open_batches;
std::size_t open_count = 0;

ibv_send_wr as_request(BuiltRequest& built) {
    ibv_send_wr request{};
    request.wr_id = built.wr_id;
    request.opcode = built.opcode;
    request.send_flags = built.work.inline_bytes > 0 ? IBV_SEND_INLINE : 0;
    request.sg_list = &built.first_piece;
    request.num_sge = built.work.bytes > 0 ? 1 : 0;
    return request;
}

void forget_requests_of(const ibv_qp_ex* qp) {
    BuiltRequest* const first = built_requests.data();
    built_count = std::remove_if(first, first + built_count,
                                 [&](const BuiltRequest& built) { return built.qp == qp; }) -
                  first;
}

// Returns whether the batch has had any.
bool charge_requests_of(const ibv_qp_ex* qp, DataPathCall& call, CallRecord origin) {
    bool has_any = charged_in_part == qp;
    for (std::size_t index = 0; index < built_count; ++index) {
        if (BuiltRequest& built = built_requests[index]; built.qp == qp) {
            built.work.is_first = !std::exchange(has_any, true);
            origin.wr_id = built.wr_id;
            charge_wqe(call, built.work, origin);
            lend_buffers(call, as_request(built));
        }
    }
    forget_requests_of(qp);
    return has_any;
}

BuiltRequest* latest_request_of(const ibv_qp_ex* qp) {
    for (std::size_t index = built_count; index > 0; --index) {
        if (built_requests[index - 1].qp == qp) {
            return &built_requests[index - 1];
        }
    }
    return nullptr;
}

template <ibv_wr_opcode opcode, typename... Arguments>
void begin_request(void (*original)(ibv_qp_ex*, Arguments...), ibv_qp_ex* qp, Arguments... arguments) {
    if (built_count == built_requests.size()) {
        const ibv_qp_ex* oldest = built_requests.front().qp;
        DataPathCall call(*oldest->qp_base.context, oldest->qp_base.handle);
        charge_requests_of(oldest, call, caller_of(__builtin_frame_address(0)));
        charged_in_part = oldest;
    }
    built_requests[built_count++] = {qp, qp->wr_id, opcode};
    original(qp, arguments...);
}

template <ibv_wr_opcode opcode, typename... Arguments>
void watch_builder(void (*&builder)(ibv_qp_ex*, Arguments...)) {
    Wrapping<begin_request<opcode, Arguments...>>::apply(builder);
}

void note_piece(const ibv_qp_ex* qp, const ibv_sge& piece, bool is_inline) {
    if (BuiltRequest* built = latest_request_of(qp)) {
        built->first_piece = built->work.bytes == 0 ? piece : built->first_piece;
        built->work.bytes += piece.length;
        built->work.inline_bytes += is_inline ? piece.length : 0;
        built->work.segments += is_inline ? 0 : 1;
    }
}

void set_sge(decltype(ibv_qp_ex::wr_set_sge) original, ibv_qp_ex* qp, std::uint32_t lkey,
             std::uint64_t address, std::uint32_t length) {
    original(qp, lkey, address, length);
    note_piece(qp, {address, length, lkey}, false);
}

// The driver does not look at a list that is too long, so it may be no list at all.
constexpr std::size_t most_pieces = 64;

void set_sge_list(decltype(ibv_qp_ex::wr_set_sge_list) original, ibv_qp_ex* qp, std::size_t count,
                  const ibv_sge* list) {
    original(qp, count, list);
    for (std::size_t index = 0; index < count && count <= most_pieces; ++index) {
        note_piece(qp, list[index], false);
    }
}

void set_inline_data(decltype(ibv_qp_ex::wr_set_inline_data) original, ibv_qp_ex* qp, void* address,
                     std::size_t length) {
    original(qp, address, length);
    note_piece(qp, {0, static_cast<std::uint32_t>(length), 0}, true);
}

void set_inline_list(decltype(ibv_qp_ex::wr_set_inline_data_list) original, ibv_qp_ex* qp, std::size_t count,
                     const ibv_data_buf* list) {
    original(qp, count, list);
    for (std::size_t index = 0; index < count && count <= most_pieces; ++index) {
        note_piece(qp, {0, static_cast<std::uint32_t>(list[index].length), 0}, true);
    }
}

void close_batch(const ibv_qp_ex* qp) {
    forget_requests_of(qp);
    charged_in_part = charged_in_part == qp ? nullptr : charged_in_part;
    OpenBatch* const first = open_batches.data();
    if (on_simulated_time()) {
        open_count = std::remove_if(first, first + open_count,
                                    [&](const OpenBatch& batch) { return batch.qp == &qp->qp_base; }) -
                     first;
    }
}

void abort_batch(decltype(ibv_qp_ex::wr_abort) original, ibv_qp_ex* qp) {
    original(qp);
    close_batch(qp);
}

int complete_batch(decltype(ibv_qp_ex::wr_complete) original, ibv_qp_ex* qp) {
    DataPathCall call(*qp->qp_base.context, qp->qp_base.handle);
    const int error = original(qp);
    if (error != 0) {
        BuiltRequest none;
        BuiltRequest* latest = latest_request_of(qp);
        BuiltRequest refused = latest != nullptr ? *latest : none;
        close_batch(qp);
        refused.first_piece.length = refused.work.bytes;
        note_refusal(call, qp->qp_base, as_request(refused), error);
        charge_refusal(call);
        return error;
    }
    const bool has_any = charge_requests_of(qp, call, caller_of(__builtin_frame_address(0)));
    close_batch(qp);
    // The driver's own builders, such as mlx5dv_wr_raw_wqe, are not seen.
    if (!has_any && find_stored_register(call.device_descriptor(), false)) {
        charge_wqe(call, {}, caller_of(__builtin_frame_address(0)));
    }
    finish_send(call);
    show_lent_buffers();
    return 0;
}

void start_batch(decltype(ibv_qp_ex::wr_start) original, ibv_qp_ex* qp) {
    await_end_of_batch(qp->qp_base);
    if (on_simulated_time() && open_count < open_batches.size()) {
        open_batches[open_count++] = {&qp->qp_base, &thread};
    }
    // libmlx5 replaces this one as the QP's state changes.
    Wrapping<complete_batch>::apply(qp->wr_complete);
    original(qp);
}

}  // namespace

void await_end_of_batch(const ibv_qp& qp) {
    const auto is_in_the_way = [&](const OpenBatch& batch) {
        return batch.qp == &qp && batch.thread != &thread;
    };
    while (std::any_of(open_batches.data(), open_batches.data() + open_count, is_in_the_way)) {
        const Hook hook;
        now() += settings().costs.cache_transfer;
        ask(protocol::Call::sync);
    }
}

void watch_batches(ibv_qp* qp, const ibv_qp_init_attr_ex& attributes) {
    if (qp == nullptr || (attributes.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) == 0 ||
        !descriptor(qp->context->cmd_fd).is_device || descriptor(qp->context->cmd_fd).has_direct_verbs) {
        return;
    }
    auto& entries = *reinterpret_cast<ibv_qp_ex*>(qp);
    Wrapping<start_batch>::apply(entries.wr_start);
    Wrapping<abort_batch>::apply(entries.wr_abort);
    Wrapping<set_sge>::apply(entries.wr_set_sge);
    Wrapping<set_sge_list>::apply(entries.wr_set_sge_list);
    Wrapping<set_inline_data>::apply(entries.wr_set_inline_data);
    Wrapping<set_inline_list>::apply(entries.wr_set_inline_data_list);
    watch_builder<IBV_WR_SEND>(entries.wr_send);
    watch_builder<IBV_WR_SEND_WITH_IMM>(entries.wr_send_imm);
    watch_builder<IBV_WR_SEND_WITH_INV>(entries.wr_send_inv);
    watch_builder<IBV_WR_RDMA_WRITE>(entries.wr_rdma_write);
    watch_builder<IBV_WR_RDMA_WRITE_WITH_IMM>(entries.wr_rdma_write_imm);
    watch_builder<IBV_WR_RDMA_READ>(entries.wr_rdma_read);
    watch_builder<IBV_WR_ATOMIC_CMP_AND_SWP>(entries.wr_atomic_cmp_swp);
    watch_builder<IBV_WR_ATOMIC_FETCH_AND_ADD>(entries.wr_atomic_fetch_add);
    watch_builder<IBV_WR_BIND_MW>(entries.wr_bind_mw);
    watch_builder<IBV_WR_LOCAL_INV>(entries.wr_local_inv);
}

}  // namespace hcasim::preload
