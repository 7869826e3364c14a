#include "model/fabric/switch.h"

#include <algorithm>
#include <utility>

#include "model/fabric/lost_packet.h"

namespace hcasim::model {

Switch::Switch(const sc_core::sc_module_name& name, const Site& site)
    : Module(name, site, Block::fabric_switch) {}

PacketSink& Switch::add_port(std::uint16_t lid, PacketSink& peer) {
    SwitchPort& port = ports_.emplace_back(*this, ports_.size(), peer);
    routes_[lid] = &port;
    return port;
}

void Switch::route(std::size_t input, PacketPtr packet) {
    if (const auto route = routes_.find(packet->dlid()); route != routes_.end()) {
        route->second->enqueue(input, std::move(packet));
        return;
    }
    if (ib::is_multicast(packet->dlid())) {
        for (std::size_t output = 0; output < ports_.size(); ++output) {
            if (output != input) {
                ports_[output].enqueue(input, copy_of(packet));
            }
        }
    } else {
        report(lost_packet(*packet, incident::PacketLost::Reason::unknown_lid));
        trace(stage::drop_unknown_lid, packet->request,
              {packet->reached, packet->reached, packet->tail_arrival}, packet->size);
    }
    Channel::release(*packet, packet->tail_arrival);
}

Switch::SwitchPort::SwitchPort(Switch& owner, std::size_t index, PacketSink& peer)
    : owner_(owner),
      index_(index),
      timer_(owner.scheduler(), [this] { arbitrate(); }),
      output_(owner.parameters().link, owner.parameters().link.cable_latency, timer_) {
    output_.connect(peer);
}

Time Switch::SwitchPort::routed(const Packet& packet) const {
    return packet.head_arrival + owner_.parameters().link.switch_latency;
}

void Switch::SwitchPort::enqueue(std::size_t input, PacketPtr packet) {
    if (queues_.size() <= input) {
        queues_.resize(input + 1);
    }
    if (turns_.empty()) {
        timer_.fire_by(routed(*packet));
    }
    if (queues_[input].empty()) {
        turns_.push(input);
    }
    queues_[input].push(std::move(packet));
}

void Switch::SwitchPort::arbitrate() {
    const Time now = owner_.now();
    Time next_routed = never;
    // An input whose packet is still being routed loses its turn.
    for (std::size_t passed = 0; passed < turns_.size();) {
        Fifo<PacketPtr>& queue = queues_[turns_.front()];
        if (routed(*queue.front()) > now) {
            next_routed = std::min(next_routed, routed(*queue.front()));
            turns_.push(turns_.pop());
            ++passed;
            continue;
        }
        if (const Time ready = output_.ready_for(*queue.front()); ready > now) {
            timer_.fire_by(ready);
            return;
        }
        forward(queue.pop());
        const std::size_t input = turns_.pop();
        if (!queue.empty()) {
            turns_.push(input);
        }
        passed = 0;
    }
    timer_.fire_by(next_routed);
}

void Switch::SwitchPort::forward(PacketPtr packet) {
    const Time now = owner_.now();
    const Time ended = now + output_.time_for(*packet);
    // The stay follows the packet's last byte, as the stages before and after it do.
    owner_.trace(owner_.resource(Block::fabric_switch, static_cast<std::uint16_t>(index_)),
                 stage::fabric_switch, packet->request,
                 {packet->reached, packet->reached + (now - routed(*packet)), ended}, packet->size);
    owner_.trace(owner_.resource(Block::fabric_switch, static_cast<std::uint16_t>(index_)),
                 stage::switch_output, RequestId::none, {now, now, ended + output_.gap()});
    Channel::release(*packet, ended);
    output_.transmit(std::move(packet), now);
}

}  // namespace hcasim::model
