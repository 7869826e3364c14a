#include "model/fabric/channel.h"

#include <algorithm>
#include <utility>

#include "model/fabric/link_rate.h"

namespace hcasim::model {

namespace {

constexpr std::int64_t credit_block = 64;

std::int64_t credit_blocks(const Packet& packet) {
    return (packet.size + credit_block - 1) / credit_block;
}

}  // namespace

Channel::Channel(const config::LinkParameters& link, Time latency, Timer& sender)
    : rate_(link_rate(link).data_rate),
      is_ethernet_(link.layer == "ethernet"),
      latency_(latency),
      gap_(rate_.time_for(static_cast<std::uint32_t>(link.packet_gap))),
      sender_(sender),
      credits_(link.receive_buffer / credit_block) {}

Time Channel::ready_for(const Packet& packet) {
    while (credits_ < credit_blocks(packet)) {
        if (returning_.empty()) {
            starved_ = true;
            return never;
        }
        const Credits returned = returning_.pop();
        credits_ += returned.blocks;
        free_ = std::max(free_, returned.arrival);
    }
    return free_;
}

void Channel::transmit(PacketPtr packet, Time now) {
    const Time ended = now + time_for(*packet);
    free_ = ended + gap_;
    if (sink_ == nullptr) {
        return;
    }
    credits_ -= credit_blocks(*packet);
    packet->channel = this;
    packet->head_arrival = now + latency_;
    packet->tail_arrival = ended + latency_;
    packet->reached = ended;
    sink_->accept(std::move(packet));
}

void Channel::release(const Packet& packet, Time time) {
    if (packet.channel != nullptr) {
        packet.channel->take_back_credits(packet, time);
    }
}

void Channel::take_back_credits(const Packet& packet, Time time) {
    returning_.push({time + latency_, credit_blocks(packet)});
    if (std::exchange(starved_, false)) {
        sender_.fire_by(time + latency_);
    }
}

}  // namespace hcasim::model
