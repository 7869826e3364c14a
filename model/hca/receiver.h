// The port's receiving side: one pipeline that takes whole packets in order, finds their QP, and has them
// executed. While the head waits, so do the rest, and the sender runs out of credits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "model/hca/executor.h"

namespace hcasim::model {

// The QPs that have joined each group.
using MulticastGroups = std::map<Gid, std::vector<std::uint32_t>>;

class Receiver final : public Module, public PacketSink {
public:
    struct Neighbours {
        PortInfo& port;
        const QpTable& qps;
        const MulticastGroups& groups;
        TableCache& contexts;
        Scatter& scatter;
        Executor& executor;
        AtomicUnit& atomics;
    };

    Receiver(const sc_core::sc_module_name& name, const Site& site, const Neighbours& neighbours);

    void accept(PacketPtr packet) override;

private:
    void admit_head();
    void serve_head();
    void resume_head();
    void find_destinations();
    void deliver_to(std::uint32_t qpn);
    void fetch_later_contexts();
    void read_later_operands();

    Neighbours neighbours_;
    Time latency_;
    Time packet_time_;
    Time free_{};

    Fifo<PacketPtr> packets_;
    Arrival head_;
    bool head_decoded_ = false;
    std::vector<std::uint32_t> destinations_;  // that the head has still to reach, last first
    std::size_t contexts_at_hand_ = 0;         // for this many of the packets behind the head
    Time stalled_{};
    Latch latch_;
    Timer timer_;
};

}  // namespace hcasim::model
