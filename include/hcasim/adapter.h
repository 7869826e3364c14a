// One adapter, for any SystemC platform. All its traffic crosses TLM-2.0 sockets: platform/pcie.h describes
// the host's side, and platform/port.h the fabric's. Its contexts come through the commands of firmware.h.
#pragma once

#include <memory>
#include <tlm>

#include "hcasim/firmware.h"
#include "hcasim/platform/packet.h"
#include "hcasim/platform/pcie.h"
#include "hcasim/platform/port.h"
#include "hcasim/platform/site.h"

namespace hcasim::model {

class Adapter final : public sc_core::sc_module {
public:
    // `packets` is shared by a whole fabric, and must outlive it.
    Adapter(const sc_core::sc_module_name& name, const Site& site, PacketPool& packets);
    ~Adapter() override;

    // BAR 2, with the doorbells and BlueFlame.
    tlm::tlm_target_socket<>& bar();
    // BAR 0, with the MSI-X table.
    OptionalTargetSocket& control_bar();
    tlm::tlm_initiator_socket<>& dma();

    Firmware& firmware();
    // A command that destroys, resets or resizes something is done once its writes have landed.
    bool is_command_running() const;
    const sc_core::sc_event& command_done() const;

    OptionalInitiatorSocket& port_out();
    OptionalTargetSocket& port_in();

    // In place of those two sockets, these pass packets without copying them.
    PacketSink& port();
    void connect(PacketSink& far_end);
    void connect_loopback(PacketSink& sink);

    // For faults. Both tell the host by an event. A port that is down loses what crosses its sockets, and
    // leaves the other packets to the cable.
    bool is_port_active() const;
    void set_port_active(bool active);
    // The adapter does no more work, and flushes nothing.
    void fail();

private:
    struct Blocks;
    std::unique_ptr<Blocks> blocks_;
};

}  // namespace hcasim::model
