// Everything that the adapter knows of one QP. Destroying or resetting a QP only retires this object, so work
// that is in flight can keep its reference, and finds out when it next looks.
#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "hcasim/firmware.h"
#include "hcasim/ib/headers.h"
#include "model/hca/memory_table.h"
#include "model/hca/receive_queue.h"
#include "model/transport/requester.h"
#include "model/transport/responder.h"

namespace hcasim::model {

struct QueuePair : boost::intrusive_ref_counter<QueuePair, boost::thread_unsafe_counter> {
    std::uint32_t number = 0;
    std::uint64_t serial = 0;  // counts the adapter's QPs in the order of their creation
    QpContext context;
    QpAttributes attributes;
    QpState state = QpState::reset;
    bool retired = false;
    bool established = false;
    bool draining = false;
    Time reset_at{};
    Time ready_to_send_at = never;

    Requester requester;
    Responder responder;
    ReceiveQueuePtr receives;
    std::optional<ReceiveRequest> receive;  // the one that the arriving message fills

    // The WQE fetch's.
    struct {
        std::uint32_t next_wqe = 0;
        std::uint32_t announced = 0;  // the earliest WQE that the next doorbell can be for
        std::uint32_t reads = 0;      // under way
        bool reading_on = false;      // one of them answers no doorbell
        bool more = false;            // the last read did not find the end
        bool rung = false;            // a doorbell was not answered, for want of room
        bool missed = false;          // a doorbell was lost, so the ring may hold WQEs to flush
        std::uint32_t next_slot = 0;  // where the next WQE starts, free-running like the next two
        // Where doorbells carry an index.
        std::uint32_t asked_slot = 0;     // the end of the reads so far
        std::uint32_t rung_slot = 0;      // the end of what was posted
        std::vector<std::uint8_t> start;  // of a WQE whose end has yet to arrive
    } fetch;

    // The send scheduler's.
    struct {
        bool is_scheduled = false;  // it waits for a unit, or has one
        std::int64_t bytes_left = 0;
        Time queued = never;  // this and the next for probes only
        std::uint64_t packets_begun_before = 0;
    } turn;

    // The processing units'.
    bool responded_last = false;

    // The gather's: its packets that wait for their payload, or behind one that does.
    std::uint32_t gathering = 0;

    // The retry timer's.
    Time deadline = never;
    Time alarm = never;

    // For incidents only.
    struct {
        std::uint16_t peer_lid = 0;
        std::uint16_t peer_mtu = 0;
        bool stopped_by_command = false;
        bool has_flushed = false;
        bool served_beyond_depth = false;
    } history;

    bool reliable() const { return context.service == Service::rc || is_xrc(context.service); }
    bool sends() const { return state == QpState::rts || state == QpState::sqd; }
    bool flushes_sends() const { return state == QpState::sqe || state == QpState::error; }
    bool takes_packets() const { return state >= QpState::rtr && state != QpState::error; }
    bool has_request_to_send() const { return sends() && requester.can_step(state == QpState::rts); }
    bool has_packet_to_send() const { return !retired && (responder.can_step() || has_request_to_send()); }
    std::size_t free_send_slots() const {
        return (std::size_t{1} << context.send_ring.log_size) - requester.unfinished();
    }
    Accessor accessor() const { return {context.pd, number, context.privileged}; }

    ib::Transport transport() const {
        if (context.service == Service::ud) {
            return ib::Transport::ud;
        }
        if (is_xrc(context.service)) {
            return ib::Transport::xrc;
        }
        return reliable() ? ib::Transport::rc : ib::Transport::uc;
    }
};

using QueuePairPtr = boost::intrusive_ptr<QueuePair>;

class QpTable {
public:
    QueuePair* find(std::uint32_t qpn) const {
        const auto place = pairs_.find(qpn);
        return place == pairs_.end() ? nullptr : place->second.get();
    }
    void insert(const QueuePairPtr& qp) { pairs_[qp->number] = qp; }
    void erase(std::uint32_t qpn) { pairs_.erase(qpn); }

    // The SRQ that a request to `qp` names, if `qp` may fill it.
    ReceiveQueue* find_xrc_queue(const QueuePair& qp, std::uint32_t srqn) const {
        const auto place = xrc_queues_.find(srqn);
        const bool allowed = qp.context.service == Service::xrc_target && place != xrc_queues_.end() &&
                             place->second->xrc_domain == qp.context.xrc_domain;
        return allowed ? place->second.get() : nullptr;
    }
    void insert_xrc_queue(const ReceiveQueuePtr& queue) { xrc_queues_[queue->number] = queue; }
    void erase_xrc_queue(std::uint32_t srqn) { xrc_queues_.erase(srqn); }

private:
    std::unordered_map<std::uint32_t, ReceiveQueuePtr> xrc_queues_;
    std::unordered_map<std::uint32_t, QueuePairPtr> pairs_;
};

}  // namespace hcasim::model
