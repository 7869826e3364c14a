// Joins two adapters by their sockets, sends a message, takes its interrupt, and resizes a CQ.
#include <hcasim/profile.h>

#include <array>
#include <iostream>

#include "driver.h"

namespace example {

struct Platform : sc_core::sc_module {
    SC_HAS_PROCESS(Platform);

    explicit Platform(const sc_core::sc_module_name& name) : sc_module(name) {
        left.adapter.port_out().bind(right.adapter.port_in());
        right.adapter.port_out().bind(left.adapter.port_in());
        SC_THREAD(run);
    }

    void run() {
        using Text = std::array<char, 16>;
        for (Machine* machine : {&left, &right}) {
            constexpr std::uint32_t pages = 16;
            machine->adapter.firmware().map_icm(machine->allocate(pages * 4096), pages);
        }
        Driver sender(left, 2);
        Driver receiver(right, 1);
        receiver.route_interrupt({Machine::interrupt_controller, 77});
        receiver.post_receive();
        receiver.arm();

        left.store(sender.buffer, Text{"hello"});
        sender.post_send(sizeof(Text));
        wait(right.interrupted);
        std::cout << "interrupt " << right.interrupts.back() << " at " << sc_core::sc_time_stamp() << '\n';
        std::cout << "received " << receiver.await_completion().byte_count.get()
                  << " bytes: " << right.load<Text>(receiver.buffer).data() << '\n';
        sender.await_completion();

        if (receiver.resize_cq(6).opcode() == static_cast<std::uint8_t>(mlx4::CqeOpcode::resize)) {
            std::cout << "the CQ has moved to a ring of 64 entries\n";
        }
        // Twice as many as the old ring could hold.
        for (int message = 0; message < 8; ++message) {
            receiver.post_receive();
            sender.post_send(5000);
            sender.await_completion();
        }
        std::uint32_t bytes = 0;
        for (int message = 0; message < 8; ++message) {
            bytes += receiver.await_completion().byte_count.get();
        }
        std::cout << "received " << bytes << " bytes more by " << sc_core::sc_time_stamp() << '\n';
    }

    hcasim::config::Profile profile = hcasim::config::load_profile("cx3-qdr");
    model::Scheduler scheduler{"scheduler", model::Scheduler::Mode::lockstep};
    model::PacketPool packets;
    Machine left{"left", {scheduler, profile.parameters(), nullptr, /*node=*/0, 0, /*lid=*/1}, packets};
    Machine right{"right", {scheduler, profile.parameters(), nullptr, /*node=*/1, 0, /*lid=*/2}, packets};
};

}  // namespace example

int sc_main(int /*argc*/, char** /*argv*/) {
    example::Platform platform("platform");
    sc_core::sc_start(1, sc_core::SC_MS);
    return 0;
}
