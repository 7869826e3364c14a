#include "host/preload/extended_verbs.h"

#include <atomic>
#include <cerrno>

#include "host/preload/calendar_page.h"
#include "host/preload/data_path.h"
#include "host/preload/evidence.h"
#include "host/preload/failed_verbs.h"
#include "host/preload/request_batches.h"
#include "host/preload/say_once.h"
#include "host/preload/spin.h"
#include "host/preload/wrapping.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::preload {
namespace {

// A batch costs what one ibv_poll_cq of its entries does. The program holds the CQ's lock throughout, so here
// the baton may change hands inside it, and a thread that wants the lock waits as for any spin lock.
template <typename Poll>
int poll_one_entry(ibv_cq_ex& cq, bool starts_batch, Poll poll) {
    DataPathCall call(*cq.context, cq.handle);
    call.before_poll();
    refresh_calendar_page(descriptor(cq.context->cmd_fd).calendar);
    const int error = poll();
    call.after_poll(&cq, error == 0 ? 1 : 0, starts_batch || error != 0);
    return error;
}

int start_poll(decltype(ibv_cq_ex::start_poll) original, ibv_cq_ex* cq, ibv_poll_cq_attr* options) {
    if (options->comp_mask != 0) {
        complain(*cq->context, "ibv_start_poll",
                 Objection().unless_among("comp_mask", options->comp_mask, 0));
    }
    return poll_one_entry(*cq, true, [&] { return original(cq, options); });
}

int next_poll(decltype(ibv_cq_ex::next_poll) original, ibv_cq_ex* cq) {
    return poll_one_entry(*cq, false, [&] { return original(cq); });
}

void watch_extended_cq(ibv_cq_ex& cq) {
    Wrapping<start_poll>::apply(cq.start_poll);
    Wrapping<next_poll>::apply(cq.next_poll);
}

ibv_cq_ex* create_cq_ex(decltype(verbs_context::create_cq_ex) original, ibv_context* context,
                        ibv_cq_init_attr_ex* attributes) {
    ibv_cq_ex* cq = original(context, attributes);
    if (cq != nullptr) {
        watch_extended_cq(*cq);
    } else {
        complain(*context, "ibv_create_cq", verb_checks::extended_cq(*attributes, settings().limits));
    }
    return cq;
}

// The provider loads the clock from a page that is plain memory here, so we put the time there first.
int query_rt_values(decltype(verbs_context::query_rt_values) original, ibv_context* context,
                    ibv_values_ex* values) {
    if (const std::uint8_t* page = descriptor(context->cmd_fd).clock) {
        const Hook hook;
        made_progress();
        const auto address = static_cast<std::int64_t>(to_word(page));
        const Time cost{
            ask(protocol::Call::file_read, {context->cmd_fd, address, sizeof(std::uint64_t)}).extra[0]};
        now() += cost;
        refresh_calendar_page(descriptor(context->cmd_fd).calendar);
    }
    complain(*context, "ibv_query_rt_values_ex", verb_checks::clock_query(*values));
    return original(context, values);
}

void explain_missing_extended_post_send() {
    constexpr std::string_view text =
        "hcasim: ibv_create_qp_ex was refused, as a ConnectX-3 has no ibv_wr_* interface. An mlx5 has: use "
        "--profile cx5-edr. To go beyond this card, use --set device.extended_post_send=true with hcasim's "
        "own driver; code for Soft-RoCE may also need "
        "--profile cx3-roce\n";
    static std::atomic<bool> explained{false};
    say_once(explained, text);
}

ibv_qp* create_qp_ex(decltype(verbs_context::create_qp_ex) original, ibv_context* context,
                     ibv_qp_init_attr_ex* attributes) {
    // No setting would help with an operation that the card lacks.
    constexpr std::uint64_t operations_of_card = (IBV_QP_EX_WITH_SEND_WITH_INV << 1) - 1;
    ibv_qp* qp = original(context, attributes);
    watch_batches(qp, *attributes);
    if (qp == nullptr && errno == EOPNOTSUPP && !settings().limits.has_newer_verbs &&
        (attributes->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0 &&
        (attributes->send_ops_flags & ~operations_of_card) == 0) {
        explain_missing_extended_post_send();
    }
    // Our provider has spoken for itself, and knows whether it offers ibv_wr_*.
    if (qp == nullptr && !descriptor(context->cmd_fd).has_direct_verbs) {
        complain(*context, "ibv_create_qp",
                 verb_checks::new_qp(*attributes, settings().limits, settings().limits.has_newer_verbs));
    }
    return qp;
}

}  // namespace

void watch_extended_verbs(ibv_context& context) {
    if (verbs_context* extended = verbs_get_ctx(&context)) {
        Wrapping<create_cq_ex>::apply(extended->create_cq_ex);
        Wrapping<create_qp_ex>::apply(extended->create_qp_ex);
        Wrapping<query_rt_values>::apply(extended->query_rt_values);
        watch_for_failures(*extended);
    }
}

}  // namespace hcasim::preload

// Our provider calls this. libibverbs installs its own create_cq_ex after the provider has announced a
// context.
HCASIM_EXPORT void hcasim_watch_cq(ibv_cq_ex* cq, int command_fd) {
    if (hcasim::preload::descriptor(command_fd).is_device) {
        hcasim::preload::watch_extended_cq(*cq);
    }
}
