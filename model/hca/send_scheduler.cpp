#include "model/hca/send_scheduler.h"

#include <utility>

#include "model/hca/completer.h"
#include "model/hca/processing_unit.h"
#include "model/hca/wqe_fetch.h"

namespace hcasim::model {

SendScheduler::SendScheduler(const sc_core::sc_module_name& name, const Site& site, Completer& completer,
                             WqeFetch& fetch, Transmitter& transmitter)
    : Module(name, site, Block::processing_unit),
      completer_(completer),
      fetch_(fetch),
      transmitter_(transmitter),
      room_([this] { dispatch(); }) {}

void SendScheduler::advance(QueuePair& qp) {
    if (qp.retired) {
        return;
    }
    completer_.complete_finished_sends(qp);
    fetch_.resume(qp);
    if (!qp.turn.is_scheduled && qp.has_packet_to_send()) {
        qp.turn.is_scheduled = true;
        queue_for_next_turn(qp);
        dispatch();
    }
}

void SendScheduler::on_packet_made(ProcessingUnit& unit, QueuePair& qp, std::uint32_t bytes, bool ends_turn) {
    advance(qp);
    idle_.push_back(&unit);
    qp.turn.bytes_left = ends_turn ? 0 : qp.turn.bytes_left - bytes;
    qp.turn.is_scheduled = qp.has_packet_to_send();
    if (qp.turn.is_scheduled) {
        ready_.emplace_front(&qp);
    }
    dispatch();
}

void SendScheduler::queue_for_next_turn(QueuePair& qp) {
    qp.turn.bytes_left = parameters().hca.send_quantum;
    qp.turn.queued = now();
    qp.turn.packets_begun_before = packets_begun_;
    ready_.emplace_back(&qp);
}

void SendScheduler::dispatch() {
    while (!idle_.empty() && !ready_.empty() && !room_.waiting()) {
        if (!transmitter_.buffer().has_room()) {
            transmitter_.buffer().wait_for_room(room_);
            return;
        }
        const QueuePairPtr qp = std::move(ready_.front());
        ready_.pop_front();
        if (!qp->has_packet_to_send()) {
            qp->turn.is_scheduled = false;
            continue;
        }
        // A QP runs on beyond its turn for as long as no other waits.
        if (qp->turn.bytes_left <= 0 && !ready_.empty()) {
            queue_for_next_turn(*qp);
            continue;
        }
        const Time queued = std::exchange(qp->turn.queued, never);
        const bool was_passed = packets_begun_++ != qp->turn.packets_begun_before;
        ProcessingUnit& unit = *idle_.back();
        idle_.pop_back();
        unit.serve(*qp, was_passed ? queued : never);
        fetch_.resume(*qp);
    }
}

}  // namespace hcasim::model
