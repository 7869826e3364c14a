#include "provider/shared_receive_queue.h"

#include <memory>
#include <mutex>

#include "hcasim/mlx4/limits.h"
#include "host/protocol/verb_checks.h"
#include "provider/completion_queue.h"
#include "provider/errors.h"
#include "provider/kernel_command.h"
#include "provider/private_abi.h"
#include "provider/verbs.h"
#include "provider/work_queue.h"
#include "provider/wqe_writer.h"
#include "provider/xrc_domain.h"

namespace hcasim::provider {
namespace {

mlx4::ReceiveQueueGrant checked_srq_shape(const ibv_srq_attr& asked) {
    enforce(verb_checks::srq_size(asked.max_wr, asked.max_sge, mlx4::family_limits));
    return mlx4::grant_shared_receive_queue(asked.max_wr, asked.max_sge);
}

}  // namespace

UserSrq::UserSrq(ibv_pd* domain, ibv_srq_attr& attributes, const XrcBinding& xrc)
    : ibv_srq{},
      xrc_(xrc),
      shape_(checked_srq_shape(attributes)),
      ring_(Mapping::for_dma(std::size_t{shape_.slots} * shape_.stride)),
      record_(abi::context_of(domain->context).records()),
      request_ids_(shape_.slots),
      last_free_(shape_.slots - 1) {
    link_all_slots();
    ib_uverbs_create_xsrq request{};
    if (xrc.domain != nullptr) {
        request.srq_type = IBV_SRQT_XRC;
        request.xrcd_handle = static_cast<UserXrcDomain*>(xrc.domain)->handle;
        request.cq_handle = xrc.cq->handle;
    }
    request.user_handle = address_of(static_cast<ibv_srq*>(this));
    request.pd_handle = domain->handle;
    request.max_wr = attributes.max_wr;
    request.max_sge = attributes.max_sge;
    request.srq_limit = attributes.srq_limit;
    mlx4_ib_create_srq buffers{address_of(ring_.data()), address_of(record_.data())};
    ib_uverbs_create_srq_resp response{};
    mlx4_ib_create_srq_resp numbers{};
    execute(domain->context, IB_USER_VERBS_CMD_CREATE_XSRQ, {&request, &buffers}, {&response, &numbers});
    context = domain->context;
    pd = domain;
    handle = response.srq_handle;
    srqn_ = numbers.srqn;
    attributes.max_wr = response.max_wr;
    attributes.max_sge = response.max_sge;
}

mlx4::SrqLinkSegment& UserSrq::link(std::uint32_t slot) const {
    return *reinterpret_cast<mlx4::SrqLinkSegment*>(ring_.data() + std::size_t{slot} * shape_.stride);
}

std::uint8_t* UserSrq::scatter_list(std::uint32_t slot) const {
    return ring_.data() + std::size_t{slot} * shape_.stride + sizeof(mlx4::SrqLinkSegment);
}

void UserSrq::link_all_slots() {
    const std::uint32_t segments = shape_.stride / mlx4::wqe_unit - 1;
    for (std::uint32_t slot = 0; slot < shape_.slots; ++slot) {
        link(slot).next_slot.set(static_cast<std::uint16_t>((slot + 1) % shape_.slots));
        // A list that is as long as the grant allows may still not fill the slot, and gets no terminator.
        auto* list = reinterpret_cast<mlx4::DataSegment*>(scatter_list(slot));
        for (std::uint32_t index = 0; index < segments; ++index) {
            list[index].lkey.set(mlx4::invalid_lkey);
        }
    }
}

int UserSrq::post(ibv_recv_wr* requests, ibv_recv_wr** refused) {
    const std::lock_guard guard(lock_);
    ibv_recv_wr* request = requests;
    for (; request != nullptr && first_free_ != last_free_ && has_at_most_sges(*request, shape_.max_sge);
         request = request->next) {
        request_ids_[first_free_] = request->wr_id;
        write_scatter_list(scatter_list(first_free_), *request, shape_.max_sge);
        first_free_ = link(first_free_).next_slot.get() & (shape_.slots - 1);
        ++posted_;
    }
    if (request != requests) {
        order_stores_for_device();
        store_whole(record_.data(), mlx4::ReceiveRecord::of(posted_));
    }
    if (request != nullptr) {
        *refused = request;
        return -1;  // libmlx4 gives no error number here
    }
    return 0;
}

std::uint64_t UserSrq::retire(std::uint32_t slot) {
    const std::lock_guard guard(lock_);
    slot &= shape_.slots - 1;
    link(last_free_).next_slot.set(static_cast<std::uint16_t>(slot));
    last_free_ = slot;
    return request_ids_[slot];
}

ibv_srq* verbs::create_srq(ibv_pd* pd, ibv_srq_init_attr* attributes) noexcept {
    return created_by({"ibv_create_srq", pd->context}, [&] {
        return std::make_unique<UserSrq>(pd, attributes->attr, UserSrq::XrcBinding{}).release();
    });
}

// libibverbs itself turns a request for a plain SRQ into create_srq, unless it sets needless fields.
ibv_srq* verbs::create_srq_ex(ibv_context* context, ibv_srq_init_attr_ex* attributes) noexcept {
    return created_by({"ibv_create_srq", context}, [&] {
        enforce(verb_checks::extended_srq(*attributes, mlx4::family_limits));
        UserSrq::XrcBinding xrc;
        if (verb_checks::asks_for_xrc(*attributes)) {
            xrc = {attributes->xrcd, attributes->cq};
        }
        auto srq = std::make_unique<UserSrq>(attributes->pd, attributes->attr, xrc);
        srq->srq_context = attributes->srq_context;
        pthread_mutex_init(&srq->mutex, nullptr);
        pthread_cond_init(&srq->cond, nullptr);
        if (xrc.domain != nullptr) {
            try {
                abi::context_of(context).xrc_srqs().add(srq->number(), srq.get());
            } catch (...) {
                destroy_srq(srq.release());
                throw;
            }
        }
        return srq.release();
    });
}

int verbs::get_srq_num(ibv_srq* handle, std::uint32_t* number) noexcept {
    return error_number_of({"ibv_get_srq_num", handle->context}, [&] {
        const auto& srq = static_cast<UserSrq&>(*handle);
        enforce(verb_checks::srq_number(srq.xrc().domain != nullptr));
        *number = srq.number();
    });
}

int verbs::modify_srq(ibv_srq* srq, ibv_srq_attr* attributes, int mask) noexcept {
    return error_number_of({"ibv_modify_srq", srq->context}, [&] {
        ib_uverbs_modify_srq request{};
        request.srq_handle = srq->handle;
        request.attr_mask = static_cast<std::uint32_t>(mask);
        request.max_wr = attributes->max_wr;
        request.srq_limit = attributes->srq_limit;
        execute(srq->context, IB_USER_VERBS_CMD_MODIFY_SRQ, {&request});
    });
}

int verbs::query_srq(ibv_srq* srq, ibv_srq_attr* attributes) noexcept {
    return error_number_of({"ibv_query_srq", srq->context}, [&] {
        ib_uverbs_query_srq request{};
        request.srq_handle = srq->handle;
        ib_uverbs_query_srq_resp response{};
        execute(srq->context, IB_USER_VERBS_CMD_QUERY_SRQ, {&request}, {&response});
        *attributes = {response.max_wr, response.max_sge, response.srq_limit};
    });
}

int verbs::destroy_srq(ibv_srq* handle) noexcept {
    return error_number_of({"ibv_destroy_srq", handle->context}, [&] {
        auto* srq = static_cast<UserSrq*>(handle);
        ib_uverbs_destroy_srq request{0, srq->handle, 0};
        ib_uverbs_destroy_srq_resp response{};
        execute(srq->context, IB_USER_VERBS_CMD_DESTROY_SRQ, {&request}, {&response});
        await_acknowledgements(*srq, srq->events_completed, response.events_reported);
        if (srq->xrc().domain != nullptr) {
            UserCq::of(srq->xrc().cq).discard_entries_of(*srq);
            abi::context_of(srq->context).xrc_srqs().remove(srq->number(), srq);
        }
        delete srq;
    });
}

int verbs::post_srq_recv(ibv_srq* srq, ibv_recv_wr* requests, ibv_recv_wr** refused) noexcept {
    return static_cast<UserSrq*>(srq)->post(requests, refused);
}

}  // namespace hcasim::provider
