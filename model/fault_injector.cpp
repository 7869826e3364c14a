#include "model/fault_injector.h"

#include <algorithm>
#include <utility>

#include "model/fabric/channel.h"
#include "model/fabric/lost_packet.h"

namespace hcasim::model {

FaultInjector::FaultInjector(const Site& site, FaultPlan plan)
    : site_(site), plan_(std::move(plan)), dice_(plan_.seed), packets_seen_(plan_.packets.size()) {
    for (const Outage& outage : plan_.outages) {
        outages_.emplace_back(*this, outage);
    }
}

PacketSink& FaultInjector::leaving(int node, Adapter& adapter, PacketSink& sink) {
    return plan_.touches_fabric() ? taps_.emplace_back(*this, node, adapter, sink, true) : sink;
}

PacketSink& FaultInjector::arriving(int node, Adapter& adapter, PacketSink& sink) {
    return plan_.outages.empty() ? sink : taps_.emplace_back(*this, node, adapter, sink, false);
}

// A card loses nothing in loopback, but a test with both QPs in one process deserves its faults too.
void FaultInjector::watch(int node, Adapter& adapter) {
    adapters_.emplace_back(node, &adapter);
    adapter.connect_loopback(leaving(node, adapter, adapter.port()));
}

bool FaultInjector::has_timed_work() const {
    return std::any_of(outages_.begin(), outages_.end(),
                       [](const PendingOutage& pending) { return pending.due != never; });
}

Time FaultInjector::fate_of_packet(int node) {
    Time fate{};
    for (std::size_t index = 0; index < plan_.packets.size(); ++index) {
        const PacketFault& fault = plan_.packets[index];
        if (fault.node.value_or(node) == node &&
            (fault.nth != 0 ? ++packets_seen_[index] == fault.nth : dice_.chance(fault.rate))) {
            fate = std::min(fate + fault.delay.value_or(never), never);
        }
    }
    return fate;
}

void FaultInjector::begin_or_end(PendingOutage& pending) {
    const Outage& outage = pending.outage;
    const bool begins = !std::exchange(pending.has_begun, true);
    pending.due = begins ? std::min(site_.scheduler.now() + outage.length, never) : never;
    pending.timer.fire_by(pending.due);
    pending.has_ended = !begins;
    tally_.outages += begins ? 1 : 0;

    const bool is_down = std::any_of(outages_.begin(), outages_.end(), [&](const PendingOutage& other) {
        return other.outage.node == outage.node && other.has_begun && !other.has_ended;
    });
    for (const auto& [node, adapter] : adapters_) {
        if (node == outage.node && outage.kind == Outage::Kind::fatal) {
            adapter->fail();
        } else if (node == outage.node) {
            adapter->set_port_active(!is_down);
        }
    }
}

FaultInjector::PendingOutage::PendingOutage(FaultInjector& owner, const Outage& planned)
    : outage(planned),
      due(planned.at),
      timer(owner.site_.scheduler, [this, &owner] { owner.begin_or_end(*this); }) {
    timer.fire_by(due);
}

FaultInjector::Tap::Tap(FaultInjector& owner, int node, Adapter& adapter, PacketSink& next, bool is_leaving)
    : owner_(owner),
      node_(node),
      adapter_(adapter),
      next_(next),
      is_leaving_(is_leaving),
      timer_(owner.site_.scheduler, [this] { pass_on_held(); }) {}

void FaultInjector::Tap::accept(PacketPtr packet) {
    const Time now = owner_.site_.scheduler.now();
    if (is_leaving_) {
        ++owner_.tally_.packets;
        for (PendingOutage& pending : owner_.outages_) {
            if (pending.outage.after_packets == owner_.tally_.packets) {
                pending.timer.fire_by(pending.due = now);
            }
        }
    }
    if (!adapter_.is_port_active()) {
        return lose(*packet, incident::PacketLost::Reason::port_down);
    }
    const Time delay = is_leaving_ ? owner_.fate_of_packet(node_) : Time{};
    if (delay == never) {
        return lose(*packet, incident::PacketLost::Reason::injected);
    }
    if (delay == Time{} && held_.empty() && packet->head_arrival >= free_) {
        return next_.accept(std::move(packet));
    }
    owner_.tally_.delayed += delay > Time{} ? 1 : 0;
    held_.push({now + delay, now, std::move(packet)});
    timer_.fire_by(held_.front().until);
}

void FaultInjector::Tap::lose(const Packet& packet, incident::PacketLost::Reason reason) {
    const Site& site = owner_.site_;
    ++owner_.tally_.lost;
    if (site.probes != nullptr) {
        const bool is_injected = reason == incident::PacketLost::Reason::injected;
        const Resource link{static_cast<std::uint16_t>(node_), 0, Block::link, 2};
        site.probes->record({is_injected ? stage::drop_injected : stage::drop_port_down,
                             link,
                             packet.request,
                             RequestId::none,
                             packet.reached,
                             packet.reached,
                             packet.reached,
                             packet.size,
                             {}});
    }
    if (site.incidents != nullptr) {
        site.incidents->report(lost_packet(packet, reason));
    }
    Channel::release(packet, packet.tail_arrival);
}

void FaultInjector::Tap::pass_on_held() {
    const Time now = owner_.site_.scheduler.now();
    while (!held_.empty() && held_.front().until <= now) {
        Held held = held_.pop();
        // The cable has no more bandwidth than before, so packets that were held together leave in a row.
        const Time late = std::max(now - held.since, free_ - held.packet->head_arrival);
        held.packet->head_arrival += late;
        free_ = held.packet->tail_arrival += late;
        next_.accept(std::move(held.packet));
    }
    timer_.fire_by(held_.empty() ? never : held_.front().until);
}

}  // namespace hcasim::model
