#include <infiniband/verbs.h>
#include <algorithm>
#include <utility>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/kernel/driver/completion_tracing.h"
#include "host/kernel/uverbs/commands.h"
#include "host/kernel/uverbs/path_checks.h"
#include "host/kernel/uverbs/qp_attributes.h"
#include "host/kernel/uverbs/qp_checks.h"
#include "host/kernel/uverbs/qp_transitions.h"
#include "host/kernel/uverbs/xrc.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::host::commands {
namespace {

model::Service service_of(std::uint8_t qp_type) {
    Objection objection;
    enforce(verb_checks::qp_type(objection, qp_type));
    switch (qp_type) {
        case IBV_QPT_RC:
            return model::Service::rc;
        case IBV_QPT_UC:
            return model::Service::uc;
        case IBV_QPT_UD:
            return model::Service::ud;
        case IBV_QPT_XRC_SEND:
            return model::Service::xrc_initiator;
        default:
            return model::Service::xrc_target;
    }
}

void pin_qp_rings(UverbsCommand& command, const QpPlan& plan, KernelQp& qp) {
    const QpShape& shape = qp.shape;
    if (shape.send.slots != 0) {
        // Where a doorbell says how far to read, there are no future posts to hide.
        qp.send_ring = command.pin_aligned(plan.send_ring, std::size_t{shape.send.slots} * shape.send.stride,
                                           card::wqe_chunk, MemoryUse::work_queue,
                                           qp.adapter.family.traits.counts_chunks ? nullptr : &qp.sends);
    }
    if (shape.receive.slots != 0) {
        qp.receive_ring =
            command.pin_aligned(plan.receive_ring, std::size_t{shape.receive.slots} * shape.receive.stride,
                                card::wqe_unit, MemoryUse::work_queue);
        qp.record = command.pin_aligned(plan.record, sizeof(card::ReceiveRecord), sizeof(card::ReceiveRecord),
                                        MemoryUse::work_queue, &qp.receives);
    }
}

model::WorkRing work_ring(const Pin& pin, std::uint32_t slots, std::uint32_t stride) {
    return {pin.address(), static_cast<std::uint8_t>(card::ceil_log2(slots)),
            static_cast<std::uint8_t>(card::ceil_log2(stride))};
}

model::QpContext firmware_context(const KernelQp& qp, const QpPlan& plan, const Context& context) {
    model::QpContext hardware;
    hardware.service = qp.shape.service;
    hardware.pd = qp.pd->pdn.get();
    hardware.uar = context.uar.get();
    hardware.privileged = context.on_kernel_path;
    hardware.blocks_own_multicast = qp.shape.blocks_own_multicast;
    hardware.send_cqn = qp.send_cq->cqn.get();
    hardware.receive_cqn = qp.receive_cq->cqn.get();
    hardware.send_ring = work_ring(qp.send_ring, qp.shape.send.slots, qp.shape.send.stride);
    hardware.has_receive_ring = static_cast<bool>(qp.record);
    hardware.receive_bytes_in_cqe = plan.receive_bytes_in_cqe;
    hardware.response_bytes_in_cqe = plan.response_bytes_in_cqe;
    if (qp.srq) {
        hardware.srqn = qp.srq->srqn.get();
    } else if (qp.record) {
        hardware.receive_ring = work_ring(qp.receive_ring, qp.shape.receive.slots, qp.shape.receive.stride);
        hardware.doorbell_record = qp.record.address();
    }
    return hardware;
}

void forget_history(KernelQp& qp) {
    note_cqes_discarded(qp);
    qp.sends.reset();
    qp.receives.reset();
    qp.receives_polled = 0;
    qp.followed = {};
    *qp.attributes = {};
}

template <typename Request>
std::shared_ptr<KernelQp> make_qp(Context& context, UverbsCommand& command, const Request& request,
                                  QpPlan& plan) {
    const HandleTable& objects = context.objects;
    const auto cqe_bytes_of = [&](std::uint32_t handle) {
        const auto* cq = objects.find<KernelCq>(handle);
        return cq != nullptr ? cq->entry_size : 0;
    };
    plan.shape.signals_all = request.sq_sig_all != 0;
    plan.asked = {request.max_send_wr, request.max_recv_wr, request.max_send_sge, request.max_recv_sge,
                  request.max_inline_data};
    plan.has_srq = request.is_srq != 0;
    plan.send_cqe_bytes = cqe_bytes_of(request.send_cq_handle);
    plan.receive_cqe_bytes = cqe_bytes_of(request.recv_cq_handle);
    context.adapter.driver.plan_qp(context, command, sizeof request, plan);
    const bool only_sends = plan.shape.service == model::Service::xrc_initiator;

    auto qp = std::make_shared<KernelQp>(objects.use<ProtectionDomain>(request.pd_handle, "pd"), plan.shape,
                                         context.async_file, request.user_handle);
    qp->owner = &context;
    qp->send_cq = objects.use<KernelCq>(request.send_cq_handle, "send_cq");
    qp->receive_cq = only_sends ? qp->send_cq : objects.use<KernelCq>(request.recv_cq_handle, "recv_cq");
    if (plan.has_srq && !only_sends) {
        qp->srq = objects.use<KernelSrq>(request.srq_handle, "srq");
        require(!qp->srq->xrc_domain, EINVAL, "srq is an XRC SRQ, which takes its messages from XRC targets");
    }
    pin_qp_rings(command, plan, *qp);
    context.adapter.firmware.create_qp(qp->qpn.get(), firmware_context(*qp, plan, context));
    qp->in_adapter = true;
    return qp;
}

// `base` lies within `response`.
template <typename Request, typename Response>
void add_qp(Context& context, UverbsCommand& command, const Request& request, bool blocks_own_multicast,
            Response& response, ib_uverbs_create_qp_resp& base) {
    command.charge_firmware_command();
    command.charge(context.adapter.costs.creating_qp(context.adapter.user_qps));
    base.qp_handle = context.objects.next_handle();
    QpPlan plan;
    plan.shape.service = service_of(request.qp_type);
    plan.shape.blocks_own_multicast = blocks_own_multicast;
    std::shared_ptr<VerbsObject> object;
    if (plan.shape.service == model::Service::xrc_target) {
        auto opening = create_xrc_target(context, request.pd_handle, request.user_handle);
        base.qpn = opening->qp->qpn.get();
        object = std::move(opening);
    } else {
        auto qp = make_qp(context, command, request, plan);
        base.qpn = qp->qpn.get();
        base.max_send_wr = request.max_send_wr;
        base.max_send_sge = request.max_send_sge;
        base.max_inline_data = request.max_inline_data;
        base.max_recv_wr = qp->shape.receive.slots;
        base.max_recv_sge = qp->shape.receive.max_sge;
        object = std::move(qp);
    }
    if (plan.register_index) {
        command.respond(response, *plan.register_index);
    } else {
        command.respond(response);
    }
    context.objects.add(std::move(object));
}

KernelQp& qp_of(const Context& context, std::uint32_t handle) {
    const auto* opening = context.objects.find<XrcTargetOpening>(handle);
    return opening != nullptr ? *opening->qp : context.objects.get<KernelQp>(handle, "qp");
}

}  // namespace

void create_qp(Context& context, UverbsCommand& command) {
    ib_uverbs_create_qp_resp core{};
    add_qp(context, command, command.request<ib_uverbs_create_qp>(), false, core, core);
}

void create_qp_extended(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_ex_create_qp>();
    require(request.comp_mask == 0 && request.reserved == 0, EINVAL,
            "the command's comp_mask or reserved is not 0");
    Objection objection;
    enforce(verb_checks::qp_flags(objection, request.create_flags));
    ib_uverbs_ex_create_qp_resp core{};
    core.response_length = sizeof core;
    add_qp(context, command, request, request.create_flags != 0, core, core.base);
}

void modify_qp(Context& context, UverbsCommand& command) {
    model::Firmware& firmware = context.adapter.firmware;
    auto request = command.request<ib_uverbs_modify_qp>();
    const auto sets = [&](std::uint32_t flag) { return (request.attr_mask & flag) != 0; };
    enforce(verb_checks::qp_mask(request.attr_mask, 2 * IBV_QP_DEST_QPN - 1));
    KernelQp& qp = qp_of(context, request.qp_handle);
    request.attr_mask &= ~ignored_attributes(qp.shape.service);

    const model::QpState from = firmware.query_qp(qp.qpn.get()).state;
    const model::QpState to = sets(IBV_QP_STATE) ? static_cast<model::QpState>(request.qp_state) : from;
    check_qp_change(command, qp, from, request);
    review_qp_change(qp.adapter, request);

    merge_qp_attributes(request, *qp.attributes);
    model::QpAttributes attributes = to_firmware(*qp.attributes);
    attributes.notify_drained = sets(IBV_QP_EN_SQD_ASYNC_NOTIFY) && request.en_sqd_async_notify != 0;
    firmware.modify_qp(qp.qpn.get(), to, attributes);
    if (to == model::QpState::rtr && !std::exchange(qp.was_connected, true)) {
        ++qp.adapter.connected_qps;
    }
    if (to == model::QpState::rtr || (sets(IBV_QP_AV) && to != model::QpState::init)) {
        const auto ethernet = firmware.query_port().ethernet;
        const std::uint16_t lid = ethernet ? ethernet->lid_of(attributes.path.dgid) : attributes.path.dlid;
        qp.adapter.on_connecting(qp.shape.service == model::Service::ud ? std::nullopt : std::optional(lid));
    }
    command.charge_firmware_command();
    if (to == model::QpState::reset) {
        forget_history(qp);
    }
}

void query_qp(Context& context, UverbsCommand& command) {
    const KernelQp& qp = qp_of(context, command.request<ib_uverbs_query_qp>().qp_handle);
    const model::QpStatus status = context.adapter.firmware.query_qp(qp.qpn.get());

    ib_uverbs_query_qp_resp core = *qp.attributes;
    core.qp_state = core.cur_qp_state = static_cast<std::uint8_t>(status.state);
    core.sq_draining = status.draining ? 1 : 0;
    core.sq_sig_all = qp.shape.signals_all ? 1 : 0;
    core.max_recv_wr = qp.shape.receive.slots;
    core.max_recv_sge = qp.shape.receive.max_sge;
    if (status.state != model::QpState::reset) {
        core.rq_psn = status.attributes.receive_psn;
        core.sq_psn = status.attributes.send_psn;
        // The card holds the logarithms of the depths, so a responder without one is denied the rights.
        core.qp_access_flags &= core.max_dest_rd_atomic == 0 ? std::uint32_t{IBV_ACCESS_REMOTE_WRITE} : ~0U;
        core.max_dest_rd_atomic = std::max<std::uint8_t>(core.max_dest_rd_atomic, 1);
        core.max_rd_atomic = std::max<std::uint8_t>(core.max_rd_atomic, 1);
        if (qp.shape.service == model::Service::ud) {
            core.path_mtu = IBV_MTU_4096;
        }
    }
    command.respond(core);
    command.charge_firmware_command();
}

void destroy_qp(Context& context, UverbsCommand& command) {
    const std::uint32_t handle = command.request<ib_uverbs_destroy_qp>().qp_handle;
    command.charge_firmware_command();
    const std::size_t qps_before = context.adapter.user_qps;
    if (const auto* opening = context.objects.find<XrcTargetOpening>(handle)) {
        command.respond(ib_uverbs_destroy_qp_resp{opening->async_events.events_read()});
        context.objects.destroy<XrcTargetOpening>(handle, "qp");
    } else {
        const auto& qp = context.objects.get_idle<KernelQp>(handle, "qp");
        if (!qp.memberships.empty()) {
            refuse(EBUSY, "{} is still attached to the multicast group {}", qp.name(),
                   text_of_gid(qp.memberships.front().group));
        }
        command.respond(ib_uverbs_destroy_qp_resp{qp.async_events.events_read()});
        note_cqes_discarded(qp);
        context.objects.destroy<KernelQp>(handle, "qp");
    }
    // An XRC target outlives all but the last of its openings.
    if (context.adapter.user_qps < qps_before) {
        command.charge(context.adapter.costs.destroying_qp(context.adapter.user_qps));
    }
}

}  // namespace hcasim::host::commands
