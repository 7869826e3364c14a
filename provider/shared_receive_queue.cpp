#include "provider/shared_receive_queue.h"

#include <memory>
#include <mutex>

#include "provider/errors.h"
#include "provider/kernel_command.h"
#include "provider/private_abi.h"
#include "provider/verbs.h"
#include "provider/work_queue.h"
#include "provider/wqe_writer.h"

namespace hcasim::provider {
namespace {

mlx4::ReceiveQueueGrant checked_srq_shape(const ibv_device_attr& device, const ibv_srq_attr& asked) {
    require(asked.max_wr <= static_cast<std::uint32_t>(device.max_srq_wr) &&
            asked.max_sge <= static_cast<std::uint32_t>(device.max_srq_sge));
    return mlx4::grant_shared_receive_queue(asked.max_wr, asked.max_sge);
}

}  // namespace

SharedReceiveQueue::SharedReceiveQueue(ibv_pd* domain, ibv_srq_attr& attributes)
    : ibv_srq{},
      shape_(checked_srq_shape(abi::context_of(domain->context).device(), attributes)),
      ring_(Mapping::for_dma(std::size_t{shape_.slots} * shape_.stride)),
      record_(abi::context_of(domain->context).records()),
      request_ids_(shape_.slots),
      last_free_(shape_.slots - 1) {
    link_all_slots();
    ib_uverbs_create_srq request{};
    request.user_handle = address_of(static_cast<ibv_srq*>(this));
    request.pd_handle = domain->handle;
    request.max_wr = attributes.max_wr;
    request.max_sge = attributes.max_sge;
    request.srq_limit = attributes.srq_limit;
    mlx4_ib_create_srq buffers{address_of(ring_.data()), address_of(record_.data())};
    ib_uverbs_create_srq_resp response{};
    mlx4_ib_create_srq_resp numbers{};
    execute(domain->context, IB_USER_VERBS_CMD_CREATE_SRQ, {&request, &buffers}, {&response, &numbers});
    handle = response.srq_handle;
    attributes.max_wr = response.max_wr;
    attributes.max_sge = response.max_sge;
}

mlx4::SrqLinkSegment& SharedReceiveQueue::link(std::uint32_t slot) const {
    return *reinterpret_cast<mlx4::SrqLinkSegment*>(ring_.data() + std::size_t{slot} * shape_.stride);
}

std::uint8_t* SharedReceiveQueue::scatter_list(std::uint32_t slot) const {
    return ring_.data() + std::size_t{slot} * shape_.stride + sizeof(mlx4::SrqLinkSegment);
}

void SharedReceiveQueue::link_all_slots() {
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

int SharedReceiveQueue::post(ibv_recv_wr* requests, ibv_recv_wr** refused) {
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

std::uint64_t SharedReceiveQueue::retire(std::uint32_t slot) {
    const std::lock_guard guard(lock_);
    slot &= shape_.slots - 1;
    link(last_free_).next_slot.set(static_cast<std::uint16_t>(slot));
    last_free_ = slot;
    return request_ids_[slot];
}

ibv_srq* verbs::create_srq(ibv_pd* pd, ibv_srq_init_attr* attributes) noexcept {
    return created_by([&] { return std::make_unique<SharedReceiveQueue>(pd, attributes->attr).release(); });
}

int verbs::modify_srq(ibv_srq* srq, ibv_srq_attr* attributes, int mask) noexcept {
    return error_number_of([&] {
        ib_uverbs_modify_srq request{};
        request.srq_handle = srq->handle;
        request.attr_mask = static_cast<std::uint32_t>(mask);
        request.max_wr = attributes->max_wr;
        request.srq_limit = attributes->srq_limit;
        execute(srq->context, IB_USER_VERBS_CMD_MODIFY_SRQ, {&request});
    });
}

int verbs::query_srq(ibv_srq* srq, ibv_srq_attr* attributes) noexcept {
    return error_number_of([&] {
        ib_uverbs_query_srq request{};
        request.srq_handle = srq->handle;
        ib_uverbs_query_srq_resp response{};
        execute(srq->context, IB_USER_VERBS_CMD_QUERY_SRQ, {&request}, {&response});
        *attributes = {response.max_wr, response.max_sge, response.srq_limit};
    });
}

int verbs::destroy_srq(ibv_srq* srq) noexcept {
    return error_number_of([&] {
        ib_uverbs_destroy_srq request{0, srq->handle, 0};
        ib_uverbs_destroy_srq_resp response{};
        execute(srq->context, IB_USER_VERBS_CMD_DESTROY_SRQ, {&request}, {&response});
        await_acknowledgements(*srq, srq->events_completed, response.events_reported);
        delete static_cast<SharedReceiveQueue*>(srq);
    });
}

int verbs::post_srq_recv(ibv_srq* srq, ibv_recv_wr* requests, ibv_recv_wr** refused) noexcept {
    return static_cast<SharedReceiveQueue*>(srq)->post(requests, refused);
}

}  // namespace hcasim::provider
