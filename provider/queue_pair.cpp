// Creating, changing and destroying a QP.
#include "provider/queue_pair.h"

#include <algorithm>
#include <memory>

#include "hcasim/mlx4/grants.h"
#include "hcasim/mlx4/limits.h"
#include "host/protocol/verb_checks.h"
#include "provider/completion_queue.h"
#include "provider/errors.h"
#include "provider/qp_marshalling.h"
#include "provider/verbs.h"
#include "provider/wqe_writer.h"
#include "provider/xrc_domain.h"

namespace hcasim::provider {
namespace {

void shape_queue(UserRing& queue, std::uint32_t slots, std::uint32_t stride, std::uint32_t max_wr,
                 std::uint32_t max_sge) {
    queue.slots = slots;
    queue.stride = stride;
    queue.max_wr = max_wr;
    queue.max_sge = max_sge;
    queue.request_ids.resize(slots);
}

mlx4_ib_create_qp describe_rings(const UserQp& qp) {
    mlx4_ib_create_qp rings{};
    rings.buf_addr = address_of(qp.buffer.data());
    rings.db_addr = qp.record ? address_of(qp.record->data()) : 0;
    rings.log_sq_bb_count = static_cast<std::uint8_t>(mlx4::ceil_log2(qp.sends.slots));
    rings.log_sq_stride = static_cast<std::uint8_t>(mlx4::ceil_log2(qp.sends.stride));
    return rings;
}

void create_in_kernel(UserQp& qp, const ibv_qp_init_attr_ex& attributes) {
    const ibv_qp_cap& asked = attributes.cap;
    ib_uverbs_ex_create_qp request{};
    request.user_handle = address_of(static_cast<ibv_qp*>(&qp));
    request.pd_handle =
        qp.qp_type == IBV_QPT_XRC_RECV ? static_cast<UserXrcDomain*>(attributes.xrcd)->handle : qp.pd->handle;
    request.send_cq_handle = qp.send_cq != nullptr ? qp.send_cq->handle : 0;
    request.recv_cq_handle = qp.recv_cq != nullptr ? qp.recv_cq->handle : 0;
    request.max_send_wr = asked.max_send_wr;
    request.max_send_sge = asked.max_send_sge;
    request.max_inline_data = asked.max_inline_data;
    request.sq_sig_all = qp.signals_all ? 1 : 0;
    request.qp_type = static_cast<std::uint8_t>(qp.qp_type);
    request.create_flags =
        (attributes.comp_mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) != 0 ? attributes.create_flags : 0;
    if (qp.record) {
        request.max_recv_wr = std::max(asked.max_recv_wr, 1U);
        request.max_recv_sge = std::max(asked.max_recv_sge, 1U);
    } else if (qp.srq != nullptr) {
        request.is_srq = 1;
        request.srq_handle = qp.srq->handle;
    }

    mlx4_ib_create_qp rings = describe_rings(qp);
    ib_uverbs_ex_create_qp_resp response{};
    execute_extended(qp.context, IB_USER_VERBS_EX_CMD_CREATE_QP, {&request, &rings}, {&response});
    qp.handle = response.base.qp_handle;
    qp.qp_num = response.base.qpn;
}

// Returns how many of its events the program has read.
std::uint32_t destroy_in_kernel(const UserQp& qp) {
    ib_uverbs_destroy_qp request{0, qp.handle, 0};
    ib_uverbs_destroy_qp_resp response{};
    execute(qp.context, IB_USER_VERBS_CMD_DESTROY_QP, {&request}, {&response});
    return response.events_reported;
}

void discard_completions(const UserQp& qp) {
    if (qp.recv_cq != nullptr) {
        UserCq::of(qp.recv_cq).discard_entries_of(qp);
    }
    if (qp.send_cq != qp.recv_cq) {
        UserCq::of(qp.send_cq).discard_entries_of(qp);
    }
}

void empty_queues(UserQp& qp) {
    discard_completions(qp);
    for (UserRing* queue : {&qp.sends, &qp.receives}) {
        queue->head = 0;
        queue->tail = 0;
    }
    if (qp.record) {
        store_whole(qp.record->data(), mlx4::ReceiveRecord::of(0));
    }
}

}  // namespace

UserQp::UserQp(ibv_context* device, const ibv_qp_init_attr_ex& attributes)
    : abi::Qp{}, driver(abi::context_of(device)), signals_all(attributes.sq_sig_all != 0) {
    enforce(verb_checks::new_qp(attributes, mlx4::family_limits, driver.offers_extended_post_send()));
    context = device;
    qp_context = attributes.qp_context;
    state = IBV_QPS_RESET;
    qp_type = attributes.qp_type;
    pthread_mutex_init(&mutex, nullptr);
    pthread_cond_init(&cond, nullptr);
    pd = attributes.pd;  // librdmacm takes it from an XRC target too
    if (qp_type == IBV_QPT_XRC_RECV) {
        return;
    }
    send_cq = attributes.send_cq;
    if (qp_type != IBV_QPT_XRC_SEND) {
        recv_cq = attributes.recv_cq;
        srq = attributes.srq;
    }

    const ibv_qp_cap& asked = attributes.cap;
    const auto send =
        driver.on_kernel_path
            ? mlx4::grant_kernel_send_queue(qp_type == IBV_QPT_UC, asked.max_send_wr, asked.max_send_sge)
            : mlx4::grant_send_queue(qp_type == IBV_QPT_UD, asked.max_send_wr, asked.max_send_sge,
                                     asked.max_inline_data);
    shape_queue(sends, send.slots, send.stride, send.max_wr, send.max_sge);
    max_inline = send.max_inline;
    if (srq == nullptr && qp_type != IBV_QPT_XRC_SEND) {
        const auto receive = mlx4::grant_receive_queue(asked.max_recv_wr, asked.max_recv_sge);
        shape_queue(receives, receive.slots, receive.stride, receive.slots, receive.max_sge);
        record.emplace(driver.records());
    }

    const auto layout = mlx4::lay_out_qp_buffer(sends.slots, sends.stride, receives.slots, receives.stride);
    buffer = Mapping::for_dma(layout.bytes);
    sends.ring = buffer.data() + layout.send_offset;
    receives.ring = buffer.data() + layout.receive_offset;
    if ((attributes.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0) {
        builder = std::make_unique<RequestBuilder>(*this, attributes.send_ops_flags);
    }
}

ibv_qp* verbs::create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes) noexcept {
    ibv_qp_init_attr_ex extended = verb_checks::extended(pd, *attributes);
    ibv_qp* qp = create_qp_ex(pd->context, &extended);
    attributes->cap = extended.cap;
    return qp;
}

ibv_qp* verbs::create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attributes) noexcept {
    return created_by({"ibv_create_qp", context}, [&] {
        auto qp = std::make_unique<UserQp>(context, *attributes);
        create_in_kernel(*qp, *attributes);
        try {
            // The CQEs of an XRC target lead to SRQs.
            if (qp->qp_type != IBV_QPT_XRC_RECV) {
                qp->driver.qps().add(qp->qp_num, qp.get());
            }
        } catch (...) {
            destroy_in_kernel(*qp);
            throw;
        }
        attributes->cap = qp->capabilities();
        return qp.release();
    });
}

int verbs::modify_qp(ibv_qp* handle, ibv_qp_attr* attributes, int mask) noexcept {
    return error_number_of({"ibv_modify_qp", handle->context}, [&] {
        auto& qp = static_cast<UserQp&>(*handle);
        enforce(verb_checks::qp_mask(mask));
        const auto goes_to = [&](ibv_qp_state state) {
            return (mask & IBV_QP_STATE) != 0 && attributes->qp_state == state;
        };
        if (qp.state == IBV_QPS_RESET && goes_to(IBV_QPS_INIT)) {
            for (std::uint32_t slot = 0; slot < qp.sends.slots; ++slot) {
                initialise_send_wqe(qp.sends.wqe(slot), qp.sends.stride);
            }
        }
        ib_uverbs_modify_qp request = to_modify_request(*attributes, mask);
        request.qp_handle = qp.handle;
        execute(qp.context, IB_USER_VERBS_CMD_MODIFY_QP, {&request});
        if (goes_to(IBV_QPS_RESET)) {
            empty_queues(qp);
        }
    });
}

int verbs::query_qp(ibv_qp* handle, ibv_qp_attr* attributes, int mask, ibv_qp_init_attr* initial) noexcept {
    return error_number_of({"ibv_query_qp", handle->context}, [&] {
        const auto& qp = static_cast<UserQp&>(*handle);
        enforce(verb_checks::qp_mask(mask));
        ib_uverbs_query_qp request{};
        request.qp_handle = qp.handle;
        request.attr_mask = static_cast<std::uint32_t>(mask);
        ib_uverbs_query_qp_resp response{};
        execute(qp.context, IB_USER_VERBS_CMD_QUERY_QP, {&request}, {&response});
        *attributes = to_qp_attributes(response);
        attributes->cap = qp.capabilities();
        *initial = {qp.qp_context,   qp.send_cq, qp.recv_cq,         qp.srq,
                    attributes->cap, qp.qp_type, response.sq_sig_all};
    });
}

int verbs::destroy_qp(ibv_qp* handle) noexcept {
    return error_number_of({"ibv_destroy_qp", handle->context}, [&] {
        auto* qp = static_cast<UserQp*>(handle);
        await_acknowledgements(*qp, qp->events_completed, destroy_in_kernel(*qp));
        discard_completions(*qp);
        qp->driver.qps().remove(qp->qp_num, qp);
        delete qp;
    });
}

}  // namespace hcasim::provider
