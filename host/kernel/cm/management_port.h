// The kernel's driver of QP 1, which carries the connection manager's datagrams. They cross PCIe, the adapter
// and the wire as any UD send does, and each arrival costs an interrupt.
#pragma once

#include <deque>
#include <functional>

#include "hcasim/card/work.h"
#include "host/kernel/cm/message.h"
#include "host/kernel/driver/adapter.h"

namespace hcasim::host::cm {

// A port, as the fabric knows it.
struct Location {
    std::uint16_t lid = 0;
    ib::Gid gid{};
};

inline constexpr std::uint8_t ethernet_hop_limit = 64;

class ManagementPort {
public:
    using Receiver = std::function<void(const Datagram&, std::uint16_t source_lid)>;

    ManagementPort(KernelAdapter& adapter, Receiver receiver);
    ManagementPort(const ManagementPort&) = delete;
    ManagementPort& operator=(const ManagementPort&) = delete;

    void send(const Datagram& datagram, const Location& destination);

private:
    struct Outgoing {
        Datagram datagram;
        Location destination;
        Time queued;
        Time prepared;
    };

    void create_queues();
    void post_waiting_sends();
    void post_send(const Outgoing& outgoing);
    void publish_receives();
    void poll();
    void take_receive(const model::CompletionEntry& cqe);
    // Occupies the core that takes the port's interrupts, and calls `then` when that work ends.
    void work_on_message(std::function<void()> then);
    void trace(const Stage& stage, RequestId request, Time queued, Time ended) const;

    template <typename Value>
    void store(std::size_t offset, const Value& value);
    template <typename Value>
    Value load(std::size_t offset) const;
    void fill_ring(std::size_t offset, std::size_t bytes);

    KernelAdapter& adapter_;
    Receiver receiver_;
    Pin memory_;
    std::deque<Outgoing> waiting_;
    std::uint32_t sends_posted_ = 0;
    std::uint32_t sends_completed_ = 0;
    std::uint32_t receives_completed_ = 0;
    std::uint32_t arm_sequence_ = 1;
};

}  // namespace hcasim::host::cm
