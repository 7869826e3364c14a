#include <config/profile.h>
#include <model/hca/adapter.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

struct Platform : sc_core::sc_module {
    explicit Platform(const sc_core::sc_module_name& name) : sc_module(name) {
        cpu.bind(hca.bar());     // doorbells and BlueFlame writes
        hca.dma().bind(memory);  // DMA and MSI-X
    }
    hcasim::config::Profile profile = hcasim::config::load_profile("cx3-qdr");
    hcasim::model::Scheduler scheduler{"scheduler", hcasim::model::Scheduler::Mode::lockstep};
    hcasim::model::PacketPool packets;
    hcasim::model::Adapter hca{"hca", {scheduler, profile.parameters(), nullptr, 0, 0, /*lid=*/7}, packets};
    tlm_utils::simple_initiator_socket<Platform> cpu{"cpu"};
    tlm_utils::simple_target_socket<Platform> memory{"memory"};
};

int sc_main(int /*argc*/, char** /*argv*/) {
    Platform top("platform");
    sc_core::sc_start(1, sc_core::SC_US);
    std::cout << top.hca.name() << " has LID " << top.hca.firmware().query_port().lid << " at "
              << sc_core::sc_time_stamp() << '\n';
    return 0;
}
