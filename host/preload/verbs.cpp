// Wraps the data path of a context, whichever provider made it. The provider does the real work; we charge
// its time. The baton changes hands only before or after it runs, so never inside one of its locks.
#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <cerrno>

#include "hcasim/dv.h"
#include "host/preload/activity.h"
#include "host/preload/counting.h"
#include "host/preload/data_path.h"
#include "host/preload/evidence.h"
#include "host/preload/extended_verbs.h"
#include "host/preload/posting.h"
#include "host/preload/request_batches.h"
#include "host/preload/spin.h"
#include "host/preload/verbs.h"

namespace hcasim::preload {
namespace {

using Kind = DriverEvent::Kind;

WqeWork work_of(const DataPathCall& call, const ibv_send_wr& request) {
    WqeWork work;
    if (request.opcode == HCASIMDV_WR_FAST_REG) {
        work.pages = reinterpret_cast<const hcasimdv_fast_reg_wr&>(request).page_count;
        return work;
    }
    // These ignore their list, which may then be anything.
    const bool has_data = request.opcode != IBV_WR_LOCAL_INV && request.opcode != IBV_WR_BIND_MW;
    for (int i = 0; has_data && i < request.num_sge; ++i) {
        work.bytes += request.sg_list[i].length;
    }
    if ((request.send_flags & IBV_SEND_INLINE) == 0 || call.on_kernel_path()) {
        work.segments = std::max(request.num_sge, 0);
    } else {
        work.inline_bytes = work.bytes;
    }
    return work;
}

bool fetches_data(const ibv_send_wr* list) {
    // The provider refuses the rest of a longer list, which may be a ring.
    constexpr int most_requests = 1 << 16;
    for (int count = 0; list != nullptr && count < most_requests; list = list->next, ++count) {
        if (list->opcode >= IBV_WR_RDMA_READ && list->opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD) {
            return true;
        }
    }
    return false;
}

int post_send(ibv_qp* qp, ibv_send_wr* first, ibv_send_wr** refused) {
    await_end_of_batch(*qp);
    DataPathCall call(*qp->context, qp->handle);
    const bool misses_control = call.misses_far_away(qp);
    if (!process.expects_dma && fetches_data(first)) {
        narrow_horizons(process.expects_dma);
    }
    const int error = call.provider().post_send(qp, first, refused);
    const ibv_send_wr* end = error != 0 ? *refused : nullptr;
    const auto note_outcome = [&] {
        if (end != nullptr) {
            note_refusal(call, *qp, *end, error);
        }
        return error;
    };
    if (first == end) {
        note_outcome();
        charge_refusal(call);
        return error;
    }
    CallRecord origin = caller_of(__builtin_frame_address(0));
    for (const ibv_send_wr* request = first; request != end; request = request->next) {
        WqeWork work = work_of(call, *request);
        work.is_first = request == first;
        work.misses_control = misses_control;
        origin.wr_id = request->wr_id;
        charge_wqe(call, work, origin);
        lend_buffers(call, *request);
    }
    finish_send(call);
    for (const ibv_send_wr* request = first; request != end; request = request->next) {
        review_request(*qp, *request);
    }
    show_lent_buffers();
    return note_outcome();
}

int bind_window(ibv_qp* qp, ibv_mw* window, ibv_mw_bind* binding) {
    DataPathCall call(*qp->context, qp->handle);
    const int error = call.provider().bind_mw(qp, window, binding);
    if (error == 0) {
        CallRecord origin = caller_of(__builtin_frame_address(0));
        origin.wr_id = binding->wr_id;
        charge_wqe(call, {}, origin);
        finish_send(call);
    } else {
        ibv_send_wr request{};
        request.wr_id = binding->wr_id;
        note_refusal(call, *qp, request, error);
    }
    return error;
}

// The doorbell record is stored once, after the last WQE of the list.
void charge_receives(DataPathCall& call, Kind kind, const ibv_recv_wr* first, const ibv_recv_wr* end,
                     CallRecord origin) {
    if (first == end) {
        charge_refusal(call);
        return;
    }
    const Time started = now();
    now() +=
        call.cost_of(DriverStep::call) + call.cost_of(DriverStep::lock) + call.cost_of(DriverStep::barrier);
    for (const ibv_recv_wr* request = first; request != end; request = request->next) {
        now() += call.cost_of(DriverStep::build_receive) +
                 call.cost_of(DriverStep::build_segment, std::max(request->num_sge, 0));
    }
    for (const ibv_recv_wr* request = first; request != end; request = request->next) {
        origin.wr_id = request->wr_id;
        call.record_post(kind, started, now(), origin);
    }
    now() += call.cost_of(DriverStep::unlock);
    made_progress();
}

int post_receive(ibv_qp* qp, ibv_recv_wr* first, ibv_recv_wr** refused) {
    DataPathCall call(*qp->context, qp->handle);
    const int error = call.provider().post_recv(qp, first, refused);
    if (error != 0) {
        note_refusal(call, *qp, **refused, error);
    }
    charge_receives(call, Kind::receive_posted, first, error != 0 ? *refused : nullptr,
                    caller_of(__builtin_frame_address(0)));
    return error;
}

int post_shared_receive(ibv_srq* srq, ibv_recv_wr* first, ibv_recv_wr** refused) {
    DataPathCall call(*srq->context, srq->handle);
    const int error = call.provider().post_srq_recv(srq, first, refused);
    if (error != 0) {
        note_refusal(call, **refused);
    }
    charge_receives(call, Kind::shared_receive_posted, first, error != 0 ? *refused : nullptr,
                    caller_of(__builtin_frame_address(0)));
    return error;
}

int poll_cq(ibv_cq* cq, int capacity, ibv_wc* completions) {
    DataPathCall call(*cq->context, cq->handle);
    call.before_poll();
    const int found = call.provider().poll_cq(cq, capacity, completions);
    call.after_poll(cq, found, true);
    return found;
}

int arm_cq(ibv_cq* cq, int solicited_only) {
    DataPathCall call(*cq->context, cq->handle);
    narrow_horizons(process.expects_dma);
    const int error = call.provider().req_notify_cq(cq, solicited_only);
    now() += call.cost_of(DriverStep::call);
    call.pass_on_stores(true);
    made_progress();
    return error;
}

// A process has at most two providers, ours and the stock one.
const ibv_context_ops* keep(const ibv_context_ops& entries) {
    static std::array<ibv_context_ops, 4> kept;
    for (ibv_context_ops& copy : kept) {
        if (copy.post_send == nullptr) {
            copy = entries;
        }
        if (copy.post_send == entries.post_send && copy.poll_cq == entries.poll_cq) {
            return &copy;
        }
    }
    die("a process uses too many providers");
}

}  // namespace

void watch_context(ibv_context* context) {
    if (context == nullptr || !descriptor(context->cmd_fd).is_device) {
        return;
    }
    // Again even if our provider has announced the context, as libibverbs has replaced some entries since.
    watch_extended_verbs(*context);
    if (context->ops.post_send == post_send) {
        return;
    }
    descriptor(context->cmd_fd).provider = keep(context->ops);
    context->ops.post_send = post_send;
    context->ops.post_recv = post_receive;
    context->ops.post_srq_recv = post_shared_receive;
    context->ops.poll_cq = poll_cq;
    context->ops.req_notify_cq = arm_cq;
    context->ops.bind_mw = bind_window;
    counting::start();
}

}  // namespace hcasim::preload

// Our provider calls this, which also covers programs that find ibv_open_device by dlsym.
HCASIM_EXPORT void hcasim_watch_context(ibv_context* context) {
    hcasim::preload::watch_context(context);
}

HCASIM_EXPORT ibv_context* ibv_open_device(ibv_device* device) {
    // Not RTLD_NEXT: the library may have been loaded privately, as Python does.
    void* library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void* real = library == nullptr ? nullptr : dlvsym(library, "ibv_open_device", "IBVERBS_1.1");
    if (real == nullptr) {
        errno = ENOSYS;
        return nullptr;
    }
    ibv_context* context = reinterpret_cast<decltype(&ibv_open_device)>(real)(device);
    hcasim::preload::watch_context(context);
    return context;
}
