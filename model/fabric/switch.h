// A cut-through switch. Each output has a queue for every input, and serves them in turn, a packet at a time.
// Multicast goes to all other ports; adapters drop what they have not joined.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "model/fabric/channel.h"
#include "model/sim/module.h"

namespace hcasim::model {

class Switch final : public Module {
public:
    Switch(const sc_core::sc_module_name& name, const Site& site);

    // Adds a port that leads to `lid`, and returns its input.
    PacketSink& add_port(std::uint16_t lid, PacketSink& peer);

private:
    class SwitchPort final : public PacketSink {
    public:
        SwitchPort(Switch& owner, std::size_t index, PacketSink& peer);

        void accept(PacketPtr packet) override { owner_.route(index_, std::move(packet)); }
        void enqueue(std::size_t input, PacketPtr packet);

    private:
        void arbitrate();
        void forward(PacketPtr packet);
        Time routed(const Packet& packet) const;

        Switch& owner_;
        std::size_t index_;
        Timer timer_;
        Channel output_;
        std::vector<Fifo<PacketPtr>> queues_;
        Fifo<std::size_t> turns_;  // the inputs whose queues are not empty
    };

    void route(std::size_t input, PacketPtr packet);

    std::deque<SwitchPort> ports_;
    std::unordered_map<std::uint16_t, SwitchPort*> routes_;
};

}  // namespace hcasim::model
