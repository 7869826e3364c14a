#include <infiniband/verbs.h>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/kernel/uverbs/commands.h"
#include "host/kernel/uverbs/xrc.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::host::commands {
namespace {

template <typename Request>
void add_srq(Context& context, UverbsCommand& command, const Request& request,
             const std::shared_ptr<XrcOpening>& xrc_domain = {},
             const std::shared_ptr<KernelCq>& xrc_cq = {}) {
    const auto buffers = command.driver_request<QueueBuffers>(sizeof request);
    context.adapter.driver.check_srq(command, sizeof request);
    auto pd = context.objects.use<ProtectionDomain>(request.pd_handle, "pd");
    enforce(verb_checks::srq_size(request.max_wr, request.max_sge, context.adapter.driver.traits.limits));
    const card::ReceiveQueueGrant shape = card::grant_shared_receive_queue(request.max_wr, request.max_sge);

    auto srq = std::make_shared<KernelSrq>(std::move(pd), shape, context.async_file, request.user_handle);
    srq->ring = command.pin_aligned(buffers.ring, std::size_t{shape.slots} * shape.stride, shape.stride,
                                    MemoryUse::work_queue);
    srq->record = command.pin_aligned(buffers.record, sizeof(card::ReceiveRecord),
                                      sizeof(card::ReceiveRecord), MemoryUse::work_queue, &srq->receives);

    model::SrqContext hardware;
    hardware.ring = srq->ring.address();
    hardware.doorbell_record = srq->record.address();
    hardware.log_size = static_cast<std::uint8_t>(card::ceil_log2(shape.slots));
    hardware.log_stride = static_cast<std::uint8_t>(card::ceil_log2(shape.stride));
    hardware.pd = srq->pd->pdn.get();
    if (xrc_domain) {
        hardware.xrc_domain = xrc_domain->domain->number();
        hardware.xrc_cqn = xrc_cq->cqn.get();
        srq->xrc_domain = xrc_domain;
        srq->xrc_cq = xrc_cq;
    }
    context.adapter.firmware.sw2hw_srq(srq->srqn.get(), hardware);
    srq->in_adapter = true;
    command.charge_firmware_command();

    ib_uverbs_create_srq_resp core{};
    core.srq_handle = context.objects.next_handle();
    core.max_wr = shape.slots - 1;
    core.max_sge = shape.max_sge;
    core.srqn = srq->xrc_domain ? srq->srqn.get() : 0;
    command.respond(core, srq->srqn.get());
    context.objects.add(std::move(srq));
    if (request.srq_limit > core.max_wr) {
        report_bad_value(context.adapter, "ibv_create_srq",
                         fmt::format("srq_limit is {}, over the limit of {}; only ibv_modify_srq sets it",
                                     request.srq_limit, core.max_wr));
    }
}

}  // namespace

void create_srq(Context& context, UverbsCommand& command) {
    add_srq(context, command, command.request<ib_uverbs_create_srq>());
}

void create_xsrq(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_create_xsrq>();
    if (request.srq_type == IBV_SRQT_BASIC) {
        return add_srq(context, command, request);
    }
    require(request.srq_type == IBV_SRQT_XRC, EOPNOTSUPP,
            "srq_type is {}, but the card has only IBV_SRQT_BASIC and IBV_SRQT_XRC", request.srq_type);
    add_srq(context, command, request, context.objects.use<XrcOpening>(request.xrcd_handle, "xrcd"),
            context.objects.use<KernelCq>(request.cq_handle, "cq"));
}

void modify_srq(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_modify_srq>();
    const auto& srq = context.objects.get<KernelSrq>(request.srq_handle, "srq");
    require((request.attr_mask & IBV_SRQ_MAX_WR) == 0, EINVAL,
            "srq_attr_mask names max_wr, but the card cannot resize an SRQ");
    if ((request.attr_mask & IBV_SRQ_LIMIT) != 0) {
        enforce(Objection().unless_within("srq_limit", request.srq_limit, 0, srq.shape.slots - 1));
        context.adapter.firmware.arm_srq(srq.srqn.get(), static_cast<std::uint16_t>(request.srq_limit));
        command.charge_firmware_command();
    }
    if (const Objection ignored =
            Objection().unless_among("srq_attr_mask", request.attr_mask, IBV_SRQ_LIMIT)) {
        report_bad_value(context.adapter, "ibv_modify_srq", ignored.reason.data());
    }
}

void query_srq(Context& context, UverbsCommand& command) {
    const auto& srq =
        context.objects.get<KernelSrq>(command.request<ib_uverbs_query_srq>().srq_handle, "srq");
    const std::uint32_t limit = context.adapter.firmware.query_srq_limit(srq.srqn.get());
    command.respond(ib_uverbs_query_srq_resp{srq.shape.slots - 1, srq.shape.max_sge, limit, 0});
    command.charge_firmware_command();
}

void destroy_srq(Context& context, UverbsCommand& command) {
    const std::uint32_t handle = command.request<ib_uverbs_destroy_srq>().srq_handle;
    const auto& srq = context.objects.get_idle<KernelSrq>(handle, "srq");
    command.respond(ib_uverbs_destroy_srq_resp{srq.async_events.events_read()});
    context.objects.destroy<KernelSrq>(handle, "srq");
    command.charge_firmware_command();
}

}  // namespace hcasim::host::commands
