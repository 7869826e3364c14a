// Posting to a QP.
#include <mutex>

#include "hcasim/mlx4/grants.h"
#include "provider/direct_verbs.h"
#include "provider/queue_pair.h"
#include "provider/verbs.h"
#include "provider/wqe_writer.h"

namespace hcasim::provider {
namespace {

// An atomic's segment is not counted in the grants, so the longest lists would spill into the next slot.
bool overflows_slot(const UserQp& qp, const ibv_send_wr& request) {
    const bool has_long_header =
        qp.qp_type != IBV_QPT_UD &&
        (request.opcode == IBV_WR_ATOMIC_CMP_AND_SWP || request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ||
         request.opcode == IBV_WR_LOCAL_INV || request.opcode == IBV_WR_BIND_MW);
    if (!has_long_header) {
        return false;
    }
    return (request.send_flags & IBV_SEND_INLINE) != 0
               ? inline_bytes_of(request) + mlx4::wqe_unit > qp.max_inline
               : !has_at_most_sges(request, qp.sends.max_sge - 1);
}

// A QP with ibv_wr_* serves code for Soft-RoCE and newer cards, which expects their stricter checks.
int reason_to_refuse_receive(const UserQp& qp, const ibv_recv_wr& request) {
    const bool fits = has_at_most_sges(request, qp.receives.max_sge);
    if (qp.builder && (!fits || qp.state == IBV_QPS_RESET)) {
        return EINVAL;
    }
    return !fits || qp.receives.is_full() ? ENOMEM : 0;
}

// mlx4_ib ignores the inline flag. A fast registration has no data, and is more than its ibv_send_wr.
const ibv_send_wr& as_driver_sees(const UserQp& qp, const ibv_send_wr& request, ibv_send_wr& spare) {
    if (!qp.driver.on_kernel_path || request.opcode == HCASIMDV_WR_FAST_REG) {
        return request;
    }
    spare = request;
    spare.send_flags &= ~IBV_SEND_INLINE;
    return spare;
}

// Keeps the slots that the adapter may prefetch stamped.
void stamp_ahead_of_head(const UserRing& queue) {
    stamp_send_wqe(queue.wqe(queue.head - 1 + mlx4::spare_wqes(queue.stride)));
}

// Hands the adapter the latest WQE itself, which saves it a fetch. The WQE has to say where it comes from.
void post_by_blueflame(UserQp& qp, std::uint32_t bytes) {
    const std::uint32_t index = qp.sends.head - 1;
    auto& control = *reinterpret_cast<mlx4::ControlSegment*>(qp.sends.wqe(index));
    store_whole(&control.owner_opcode, mlx4::Be32(control.owner_opcode.get() | (index & 0xffff) << 8));
    store_whole(&control.qpn_size, mlx4::Be32(control.qpn_size.get() | qp.qp_num << 8));
    qp.driver.write_blueflame(&control, bytes);
}

}  // namespace

// As in libmlx4, the QP's state is not checked, nor whether its type allows the opcode.
int UserQp::reason_to_refuse(const ibv_send_wr& request) const {
    if (!has_at_most_sges(request, sends.max_sge)) {
        return driver.on_kernel_path ? EINVAL : ENOMEM;
    }
    if (request.opcode == HCASIMDV_WR_FAST_REG && driver.on_kernel_path && qp_type != IBV_QPT_UD) {
        return is_valid_fast_registration(request) ? 0 : EINVAL;
    }
    if (static_cast<unsigned>(request.opcode) > IBV_WR_SEND_WITH_INV) {
        return EINVAL;
    }
    return inline_bytes_of(request) > max_inline || overflows_slot(*this, request) ? ENOMEM : 0;
}

// Writes a WQE for each request, and tells the adapter once: by BlueFlame if there is just one, which is
// small and needs no gather, and otherwise by doorbell.
int verbs::post_send(ibv_qp* handle, ibv_send_wr* requests, ibv_send_wr** refused) noexcept {
    auto& qp = static_cast<UserQp&>(*handle);
    UserRing& queue = qp.sends;
    const std::lock_guard guard(queue.lock);

    int error = 0;
    int posted = 0;
    WrittenWqe latest;
    ibv_send_wr spare;
    for (ibv_send_wr* request = requests; request != nullptr; request = request->next) {
        const ibv_send_wr& seen = as_driver_sees(qp, *request, spare);
        error = queue.is_full() ? ENOMEM : qp.reason_to_refuse(seen);
        if (error != 0) {
            *refused = request;
            break;
        }
        if (posted++ > 0) {
            stamp_ahead_of_head(queue);
        }
        queue.request_ids[queue.slot_of(queue.head)] = request->wr_id;
        latest = write_send_wqe(queue.wqe(queue.head), seen, qp.qp_type, qp.signals_all,
                                mlx4::owner_bit(queue.head, queue.slots));
        ++queue.head;
    }
    if (posted == 0) {
        return error;
    }

    if (posted == 1 && latest.self_contained && latest.bytes <= qp.driver.blueflame_bytes()) {
        post_by_blueflame(qp, latest.bytes);
    } else {
        qp.driver.ring(mlx4::SendDoorbell::of(qp.qp_num));
    }
    // The last stamp waits until now, off the request's path.
    stamp_ahead_of_head(queue);
    return error;
}

int verbs::post_recv(ibv_qp* handle, ibv_recv_wr* requests, ibv_recv_wr** refused) noexcept {
    auto& qp = static_cast<UserQp&>(*handle);
    UserRing& queue = qp.receives;
    const std::lock_guard guard(queue.lock);

    ibv_recv_wr* request = requests;
    int error = 0;
    for (; request != nullptr; request = request->next) {
        error = reason_to_refuse_receive(qp, *request);
        if (error != 0) {
            *refused = request;
            break;
        }
        queue.request_ids[queue.slot_of(queue.head)] = request->wr_id;
        write_scatter_list(queue.wqe(queue.head), *request, queue.max_sge);
        ++queue.head;
    }
    if (request != requests && qp.record) {
        order_stores_for_device();
        store_whole(qp.record->data(), mlx4::ReceiveRecord::of(queue.head));
    }
    return error;
}

}  // namespace hcasim::provider
