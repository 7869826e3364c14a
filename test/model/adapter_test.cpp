// The adapter in somebody else's platform: SystemC's own time, and a stock TLM-2.0 target as its memory.
#include "hcasim/adapter.h"

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <random>

#include "test/model/bench.h"

namespace hcasim::model::test {
namespace {

class Platform final : public sc_core::sc_module {
public:
    explicit Platform(const sc_core::sc_module_name& name) : sc_module(name) {
        ram.register_b_transport(this, &Platform::access_memory);
        cpu.bind(adapter.bar());
        adapter.dma().bind(ram);
    }

    config::Parameters parameters = config::defaults();
    Scheduler scheduler{"scheduler", Scheduler::Mode::lockstep};
    PacketPool packets;
    Adapter adapter{"hca", {scheduler, parameters, nullptr, 0, 0, 9}, packets};
    tlm_utils::simple_initiator_socket<Platform> cpu{"cpu"};
    tlm_utils::simple_target_socket<Platform> ram{"ram"};
    FlatMemory memory;

private:
    void access_memory(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
        if (payload.is_read()) {
            memory.read(payload.get_address(), payload.get_data_ptr(), payload.get_data_length());
        } else if (payload.is_write()) {
            memory.write(payload.get_address(), payload.get_data_ptr(), payload.get_data_length());
        }
        delay += sc_core::sc_time(100, sc_core::SC_NS);
        payload.set_response_status(tlm::TLM_OK_RESPONSE);
    }
};

TEST(AdapterTest, CopiesMemoryInAForeignPlatform) {
    Platform platform("platform");
    FlatMemory& memory = platform.memory;
    Firmware& firmware = platform.adapter.firmware();
    const Buffer data{memory.allocate(10'000), 10'000, 0x700};
    const BusAddress cq = memory.allocate(1024, mlx4::unused_cqe_fill);
    const WorkRing ring{memory.allocate(1024, 0xff), 4, 6};
    firmware.sw2hw_mpt(
        {MptEntry::Kind::region, data.key, 0, all_rights, data.address, data.length, data.address, {}});
    firmware.sw2hw_eq(0, {});
    firmware.sw2hw_cq(1, {cq, memory.allocate(8), 4});
    firmware.create_qp(2, {Service::rc, 0, Host::uar, 1, 1, ring, ring, 0, std::nullopt, false});
    QpAttributes attributes;
    attributes.access = all_rights;
    attributes.path.dlid = 9;
    attributes.remote_qpn = 2;
    for (const QpState state : {QpState::init, QpState::rtr, QpState::rts}) {
        firmware.modify_qp(2, state, attributes);
    }
    memory.put(data.address, pattern(5000));
    memory.put(ring.address, encode_wqe({Opcode::write, {data.part(0, 5000)}, data.part(5000, 5000)}));

    sc_core::sc_start(1, sc_core::SC_US);
    Bytes doorbell = bytes_of(mlx4::SendDoorbell::of(2));
    PcieTransaction store;
    store.prepare(tlm::TLM_WRITE_COMMAND, mlx4::uar_offset(Host::uar) + mlx4::SendDoorbell::offset,
                  doorbell.data(), 4);
    sc_core::sc_time delay;
    platform.cpu->b_transport(store, delay);
    sc_core::sc_start(20, sc_core::SC_US);

    EXPECT_EQ(memory.get(data.address + 5000, 5000), pattern(5000));
    EXPECT_EQ(memory.load<mlx4::Cqe>(cq).owner_opcode, 0x48);
}

TEST(SchedulerTest, FiresByTimeAndThenByAge) {
    Scheduler scheduler("scheduler", Scheduler::Mode::decoupled);
    std::vector<std::pair<Time, int>> fired;
    std::vector<std::pair<Time, int>> expected;
    std::deque<Timer> timers;
    std::mt19937 random(1);
    for (int index = 0; index < 300; ++index) {
        timers.emplace_back(scheduler, [&, index] { fired.emplace_back(scheduler.now(), index); })
            .fire_by(Time(60));
    }
    for (int index = 299; index >= 0; --index) {
        const Time time(random() % 80);
        timers[index].fire_by(time);
        if (random() % 4 == 0) {
            timers[index].cancel();
        } else {
            expected.emplace_back(std::min(time, Time(60)), index);
        }
    }
    scheduler.run_until(1ns);
    std::sort(expected.begin(), expected.end());
    EXPECT_EQ(fired, expected);
}

}  // namespace
}  // namespace hcasim::model::test
