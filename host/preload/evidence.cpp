#include "host/preload/evidence.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "hcasim/dv.h"
#include "host/preload/journal.h"

namespace hcasim::preload {
namespace {

// The queues that have refused a post since the process last took a completion. A loop that repeats a post
// until there is room would otherwise fill the journal.
struct RefusingQueue {
    int descriptor = -1;
    std::uint32_t handle = 0;
    DriverEvent::Kind kind{};
    RefusedPost post;
};
std::array<RefusingQueue, 16> refusing_queues;
std::size_t refusing_queue_count = 0;

thread_local bool has_lent_buffers = false;

template <typename Details>
void record_with(const DataPathCall& call, DriverEvent::Kind kind, const Details& details) {
    write_journal({kind, sizeof details, call.device_descriptor(), call.handle(), 0, now(), now()}, &details);
}

void record_refusal(const DataPathCall& call, DriverEvent::Kind kind, const RefusedPost& post) {
    auto* const end = refusing_queues.begin() + refusing_queue_count;
    const bool is_known = std::any_of(refusing_queues.begin(), end, [&](const RefusingQueue& queue) {
        return queue.descriptor == call.device_descriptor() && queue.handle == call.handle() &&
               queue.kind == kind && queue.post.sges == post.sges &&
               queue.post.inline_bytes == post.inline_bytes;
    });
    if (!is_known && end != refusing_queues.end()) {
        refusing_queues[refusing_queue_count++] = {call.device_descriptor(), call.handle(), kind, post};
        record_with(call, kind, post);
        // The simulator looks at the ring, which must be as it is now.
        ask(protocol::Call::flush_journal);
    }
}

}  // namespace

void complain(const ibv_context& context, const char* verb, const Objection& objection) {
    static_assert(sizeof(Complaint) <= protocol::max_mmio_bytes);
    if (objection && descriptor(context.cmd_fd).is_device) {
        Complaint complaint{{}, objection};
        std::copy_n(verb, strnlen(verb, complaint.verb.size()), complaint.verb.begin());
        const Hook hook;
        write_journal({DriverEvent::Kind::complained, sizeof complaint, context.cmd_fd, 0, 0, now(), now()},
                      &complaint);
        // The program may well abort next.
        ask(protocol::Call::flush_journal);
    }
}

void note_address(const ibv_context& context, const ibv_ah_attr& address) {
    if (descriptor(context.cmd_fd).is_device) {
        const Hook hook;
        write_journal({DriverEvent::Kind::address_made, sizeof address, context.cmd_fd, 0, 0, now(), now()},
                      &address);
    }
}

void review_request(const ibv_qp& qp, const ibv_send_wr& request) {
    constexpr std::uint32_t most = 0xffffff;
    static std::atomic<bool> is_told{false};
    const bool datagram = qp.qp_type == IBV_QPT_UD;
    const std::uint32_t number = datagram                         ? request.wr.ud.remote_qpn
                                 : qp.qp_type == IBV_QPT_XRC_SEND ? request.qp_type.xrc.remote_srqn
                                                                  : 0;
    if (number > most && !is_told.exchange(true)) {
        complain(*qp.context, "ibv_post_send",
                 Objection().unless(false, 0, "%s is %u, over the limit of %u, and is cut to %u",
                                    datagram ? "wr.ud.remote_qpn" : "qp_type.xrc.remote_srqn", number, most,
                                    number & most));
    }
}

void note_refusal(const DataPathCall& call, const ibv_qp& qp, const ibv_send_wr& request, int error) {
    if (settings().limits.has_newer_verbs && qp.state < IBV_QPS_RTS) {
        return complain(*qp.context, "ibv_post_send",
                        Objection().unless(false, error, "the QP has not reached RTS"));
    }
    if (error != ENOMEM || request.num_sge < 0) {
        const bool registers = request.opcode == HCASIMDV_WR_FAST_REG && call.on_kernel_path();
        return complain(*qp.context, "ibv_post_send",
                        Objection()
                            .unless(!registers, error,
                                    "a fast registration needs a fast mr, no SGEs, a page_count within its "
                                    "max_pages, and pages that cover iova and length")
                            .unless(static_cast<unsigned>(request.opcode) <= IBV_WR_SEND_WITH_INV, error,
                                    "opcode is %d, over the limit of %d (IBV_WR_SEND_WITH_INV)",
                                    request.opcode, IBV_WR_SEND_WITH_INV)
                            .unless(false, error, "num_sge is %d, outside 0 to the QP's cap.max_send_sge",
                                    request.num_sge));
    }
    RefusedPost post{request.wr_id, 0, static_cast<std::uint32_t>(request.num_sge)};
    // The driver has not looked at a list that is too long, so it may be no list at all.
    constexpr std::uint32_t most_sges = 62;
    const bool is_inline = (request.send_flags & IBV_SEND_INLINE) != 0 && post.sges <= most_sges;
    for (std::uint32_t i = 0; is_inline && request.sg_list != nullptr && i < post.sges; ++i) {
        post.inline_bytes += request.sg_list[i].length;
    }
    record_refusal(call, DriverEvent::Kind::send_refused, post);
}

void note_refusal(const DataPathCall& call, const ibv_qp& qp, const ibv_recv_wr& request, int error) {
    const bool has_queue =
        qp.srq == nullptr && qp.qp_type != IBV_QPT_XRC_SEND && qp.qp_type != IBV_QPT_XRC_RECV;
    if (has_queue && request.num_sge >= 0 && (error == ENOMEM || qp.state != IBV_QPS_RESET)) {
        return note_refusal(call, request);
    }
    complain(
        *qp.context, "ibv_post_recv",
        Objection()
            .unless(has_queue, error,
                    "the QP has no receive queue of its own; post to an srq with ibv_post_srq_recv")
            .unless(request.num_sge >= 0, error, "num_sge is %d, under the minimum of 0", request.num_sge)
            .unless(false, error, "the QP is still in RESET"));
}

void note_refusal(const DataPathCall& call, const ibv_recv_wr& request) {
    record_refusal(call, DriverEvent::Kind::receive_refused,
                   {request.wr_id, 0, static_cast<std::uint32_t>(request.num_sge)});
}

void note_completions() {
    while (refusing_queue_count > 0) {
        const RefusingQueue& queue = refusing_queues[--refusing_queue_count];
        write_journal({DriverEvent::Kind::room_made, 0, queue.descriptor, queue.handle, 0, now(), now()});
    }
}

void lend_buffers(const DataPathCall& call, const ibv_send_wr& request) {
    const bool adapter_reads =
        request.opcode <= IBV_WR_SEND_WITH_IMM || request.opcode == IBV_WR_SEND_WITH_INV;
    if (settings().strict == 0 || !adapter_reads || (request.send_flags & IBV_SEND_INLINE) != 0) {
        return;
    }
    for (int i = 0; i < request.num_sge; ++i) {
        const ibv_sge& piece = request.sg_list[i];
        record_with(call, DriverEvent::Kind::buffer_lent,
                    LentBuffer{piece.addr, piece.length, piece.lkey, static_cast<std::uint32_t>(i)});
        has_lent_buffers = true;
    }
}

void show_lent_buffers() {
    if (has_lent_buffers) {
        has_lent_buffers = false;
        ask(protocol::Call::flush_journal);
    }
}

}  // namespace hcasim::preload
