// One direction of a cable, with link-level flow control: a packet may start only when the wire is free and
// the far end has room for it. Credits are counted when they are needed, so they cost no events.
#pragma once

#include <cstdint>

#include "hcasim/ib/roce.h"
#include "hcasim/parameters.h"
#include "hcasim/platform/packet.h"
#include "hcasim/platform/scheduler.h"
#include "model/sim/fifo.h"
#include "model/sim/rate.h"

namespace hcasim::model {

class Channel final : private Creditor {
public:
    // `sender` is fired when credits that it lacked are on their way back.
    Channel(const config::LinkParameters& link, Time latency, Timer& sender);

    // Until then, packets are lost.
    void connect(PacketSink& sink) { sink_ = &sink; }

    // When `packet` can start, or never while that depends on the far end.
    Time ready_for(const Packet& packet);
    Time time_for(const Packet& packet) const {
        return rate_.time_for(is_ethernet_ ? ib::frame_size(packet.bytes.data(), packet.size) : packet.size);
    }
    Time gap() const { return gap_; }
    void transmit(PacketPtr packet, Time now);

    // The far end's buffer is rid of `packet` at `time`.
    static void release(const Packet& packet, Time time);

private:
    struct Credits {
        Time arrival{};
        std::int64_t blocks = 0;
    };

    void take_back_credits(const Packet& packet, Time time) override;

    Rate rate_;
    bool is_ethernet_;
    Time latency_;
    Time gap_;
    Timer& sender_;
    PacketSink* sink_ = nullptr;
    Time free_{};
    std::int64_t credits_;
    Fifo<Credits> returning_;
    bool starved_ = false;
};

}  // namespace hcasim::model
