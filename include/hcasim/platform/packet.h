// A packet on its way: the bytes of the wire, and when they arrive.
#pragma once

#include <array>
#include <cstdint>

#include "hcasim/ib/headers.h"
#include "hcasim/incident.h"
#include "hcasim/platform/pool.h"
#include "hcasim/probe.h"

namespace hcasim::model {

struct Packet;

// Whoever is owed the credits of the packets that it brought.
class Creditor {
public:
    // The receiver's buffer is rid of `packet` at `time`.
    virtual void take_back_credits(const Packet& packet, Time time) = 0;

protected:
    ~Creditor() = default;
};

struct Packet {
    std::uint32_t size = 0;

    // Set by the channel that carried it last, whose credits it holds.
    Creditor* channel = nullptr;
    Time head_arrival{};
    Time tail_arrival{};

    // For probes only: whose packet it is, and when its latest stage ended.
    RequestId request = RequestId::none;
    Time reached{};

    std::array<std::uint8_t, ib::max_packet_size> bytes{};

    incident::Sender sender{};  // for incidents only

    std::uint16_t dlid() const { return static_cast<std::uint16_t>(bytes[2] << 8 | bytes[3]); }
    Evidence evidence() const { return {Evidence::Kind::packet, bytes.data(), size}; }
};

using PacketPool = Pool<Packet>;
using PacketPtr = PacketPool::Handle;

// The copy holds no credits.
inline PacketPtr copy_of(const PacketPtr& packet) {
    PacketPtr copy = packet.get_deleter().pool->take();
    *copy = *packet;
    copy->channel = nullptr;
    return copy;
}

class PacketSink {
public:
    virtual ~PacketSink() = default;

    // Called as the sender starts, so the packet's arrival still lies ahead.
    virtual void accept(PacketPtr packet) = 0;
};

}  // namespace hcasim::model
