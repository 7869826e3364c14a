// What another platform can rely on. The machine of the manual's example refuses any DMA but plain reads and
// writes of addresses that it has handed out, and has no debug transport.
#include <gmock/gmock.h>

#include <deque>
#include <functional>

#include "docs/examples/two-adapters/driver.h"

namespace hcasim::model::edge_test {
namespace {

using example::Driver;
using example::Machine;
using sc_core::SC_NS;
using sc_core::sc_time;
using sc_core::SC_US;
using testing::ElementsAre;
using testing::IsEmpty;

// The far end of a cable, which speaks all four phases and answers only when it is told to.
struct FarEnd : sc_core::sc_module {
    explicit FarEnd(const sc_core::sc_module_name& name, Adapter& adapter) : sc_module(name) {
        in.register_nb_transport_fw(this, &FarEnd::take);
        out.register_nb_transport_bw(this, &FarEnd::note_response);
        adapter.port_out().bind(in);
        out.bind(adapter.port_in());
    }

    tlm::tlm_sync_enum take(tlm::tlm_generic_payload& packet, tlm::tlm_phase& phase, sc_time& /*delay*/) {
        held.push_back(&packet);
        phase = tlm::END_REQ;
        return tlm::TLM_UPDATED;
    }
    void answer_oldest() {
        tlm::tlm_phase phase = tlm::BEGIN_RESP;
        sc_time delay;
        in->nb_transport_bw(*held.front(), phase, delay);
        held.pop_front();
    }

    tlm::tlm_sync_enum call(tlm::tlm_generic_payload& packet, tlm::tlm_phase phase) {
        sc_time delay;
        return out->nb_transport_fw(packet, phase, delay);
    }
    tlm::tlm_sync_enum note_response(tlm::tlm_generic_payload& packet, tlm::tlm_phase& /*phase*/,
                                     sc_time& /*delay*/) {
        responses.push_back(&packet);
        return tlm::TLM_ACCEPTED;
    }

    tlm_utils::simple_target_socket<FarEnd> in{"in"};
    tlm_utils::simple_initiator_socket<FarEnd> out{"out"};
    std::deque<tlm::tlm_generic_payload*> held;
    std::vector<tlm::tlm_generic_payload*> responses;
};

class Edge : public testing::Test, private ProbeSink {
protected:
    Machine& machine(std::uint16_t lid) {
        const std::string name = "machine" + std::to_string(lid);
        return machines_.emplace_back(name.c_str(), Site{scheduler_, parameters, this, lid, 0, lid},
                                      packets_);
    }

    static void join(Machine& one, Machine& other) {
        one.adapter.port_out().bind(other.adapter.port_in());
        other.adapter.port_out().bind(one.adapter.port_in());
    }

    // As a SystemC thread, which must get to its end before the simulation runs out of events or time.
    static void run(const std::function<void()>& software) {
        bool has_ended = false;
        sc_core::sc_spawn([&] {
            software();
            has_ended = true;
        });
        sc_core::sc_start(3, sc_core::SC_MS);
        EXPECT_TRUE(has_ended);
    }

    std::vector<Probe> stays(std::uint16_t node, const Stage& stage) const {
        std::vector<Probe> found;
        std::copy_if(probes_.begin(), probes_.end(), std::back_inserter(found),
                     [&](const Probe& probe) { return probe.resource.node == node && probe.stage == stage; });
        return found;
    }

    config::Parameters parameters = config::defaults();

private:
    void record(const Probe& probe) override { probes_.push_back(probe); }

    Scheduler scheduler_{"scheduler", Scheduler::Mode::lockstep};
    PacketPool packets_;
    std::deque<Machine> machines_;
    std::vector<Probe> probes_;
};

TEST_F(Edge, SocketsTakeExactlyAsLongAsACableEvenWhenCreditsRunOut) {
    parameters.link.receive_buffer = 8192;
    parameters.link.cable_latency = std::chrono::microseconds(3);
    const std::array<Machine*, 4> ends = {&machine(1), &machine(2), &machine(3), &machine(4)};
    join(*ends[0], *ends[1]);
    ends[2]->adapter.connect(ends[3]->adapter.port());
    ends[3]->adapter.connect(ends[2]->adapter.port());
    run([&] {
        std::array<Driver, 4> drivers = {Driver(*ends[0], 2), Driver(*ends[1], 1), Driver(*ends[2], 4),
                                         Driver(*ends[3], 3)};
        for (const int sender : {0, 2}) {
            drivers[sender + 1].post_receive();
            drivers[sender].post_send(Driver::buffer_size);
        }
        EXPECT_EQ(drivers[1].await_completion().byte_count.get(), Driver::buffer_size);
    });
    const auto times = [&](std::uint16_t node, const Stage& stage) {
        std::vector<std::tuple<Time, Time, Time, std::uint32_t>> found;
        for (const Probe& stay : stays(node, stage)) {
            found.emplace_back(stay.queued, stay.started, stay.ended, queue_number_of(stay.request));
        }
        return found;
    };
    ASSERT_EQ(stays(1, stage::wire).size(), 16U);
    EXPECT_GT(stays(1, stage::wire).back().ended, 15 * 2 * parameters.link.cable_latency);
    EXPECT_EQ(times(1, stage::wire), times(3, stage::wire));
    EXPECT_EQ(times(2, stage::cable), times(4, stage::cable));
    EXPECT_EQ(times(1, stage::cqe_write), times(3, stage::cqe_write));
}

TEST_F(Edge, EachResponseLetsOneMorePacketLeave) {
    Machine& near = machine(1);
    FarEnd far("far", near.adapter);
    run([&] {
        Driver(near, 2, Service::uc).post_send(Driver::buffer_size);
        wait(sc_time(100, SC_US));
        // 32 KiB have room for seven packets of 4 KiB with their headers.
        ASSERT_EQ(far.held.size(), 7U);
        const auto headers =
            ib::decode(far.held.front()->get_data_ptr(), far.held.front()->get_data_length());
        EXPECT_EQ(headers.value_or(ib::Headers{}).payload_size, 4096U);
        far.answer_oldest();
        wait(sc_time(100, SC_US));
        EXPECT_EQ(stays(1, stage::wire).size(), 8U);
    });
}

TEST_F(Edge, ThePortRespondsToOnePacketAtATimeAndRefusesWhatIsNone) {
    Machine& near = machine(1);
    FarEnd far("far", near.adapter);
    std::array<std::uint8_t, ib::max_packet_size + 1> noise{};
    std::array<Transaction<PortExtension>, 3> packets;
    run([&] {
        for (const std::uint32_t size : {0U, ib::max_packet_size + 1}) {
            packets[2].prepare(tlm::TLM_WRITE_COMMAND, 0, noise.data(), size);
            EXPECT_EQ(far.call(packets[2], tlm::BEGIN_REQ), tlm::TLM_COMPLETED);
            EXPECT_EQ(packets[2].get_response_status(), tlm::TLM_BURST_ERROR_RESPONSE);
        }
        for (const int index : {0, 1}) {
            packets[index].prepare(tlm::TLM_WRITE_COMMAND, 0, noise.data(), 40);
            EXPECT_EQ(far.call(packets[index], tlm::BEGIN_REQ), tlm::TLM_UPDATED);
        }
        wait(sc_time(10, SC_US));
        EXPECT_THAT(far.responses, ElementsAre(&packets[0]));
        far.call(packets[0], tlm::END_RESP);
        wait(sc_time(1, SC_NS));
        EXPECT_THAT(far.responses, ElementsAre(&packets[0], &packets[1]));
        EXPECT_EQ(near.adapter.firmware().query_port().counters.dropped_packets, 2U);
    });
}

TEST_F(Edge, APortThatIsDownLosesPacketsButNoCredits) {
    Machine& near = machine(1);
    FarEnd far("far", near.adapter);
    run([&] {
        near.adapter.set_port_active(false);
        Driver driver(near, 2, Service::uc);
        driver.post_send(Driver::buffer_size);
        EXPECT_FALSE(driver.await_completion().is_error());
        EXPECT_THAT(far.held, IsEmpty());
    });
}

TEST_F(Edge, AMaskedVectorStaysPendingUntilItIsUnmasked) {
    Machine& near = machine(1);
    const auto pending_bits = [&] {
        std::uint64_t bits = 0;
        PcieTransaction read;
        read.prepare(tlm::TLM_READ_COMMAND, mlx4::MsixEntry::pending_offset,
                     reinterpret_cast<std::uint8_t*>(&bits), sizeof bits);
        sc_time delay;
        near.control->b_transport(read, delay);
        return bits;
    };
    run([&] {
        Driver driver(near, 1);
        driver.route_interrupt({Machine::interrupt_controller, 5, mlx4::MsixEntry::masked_flag});
        driver.arm();
        driver.post_receive();
        driver.post_send(8);
        wait(sc_time(20, SC_US));
        EXPECT_THAT(near.interrupts, IsEmpty());
        EXPECT_EQ(pending_bits(), 1U << Driver::vector);
        driver.route_interrupt({Machine::interrupt_controller, 6});
        wait(sc_time(20, SC_US));
        EXPECT_THAT(near.interrupts, ElementsAre(6));
        EXPECT_EQ(pending_bits(), 0U);
        for (const std::uint64_t offset :
             {std::uint64_t{0}, mlx4::MsixEntry::offset_of(128) - 2, mlx4::MsixEntry::pending_offset}) {
            EXPECT_THROW(Machine::write_register(near.control, offset, 0), std::runtime_error) << offset;
        }
    });
}

TEST_F(Edge, DestroyingAQpIsDoneOnlyWhenItsWritesHaveLanded) {
    Machine& near = machine(1);
    Machine& far = machine(2);
    join(near, far);
    run([&] {
        Driver sender(near, 2);
        Driver receiver(far, 1);
        near.store(sender.buffer, 42);
        receiver.post_receive();
        sender.post_send(4);
        while (stays(2, stage::mtt_fetch).empty()) {
            wait(sc_time(1, SC_NS));
        }
        far.adapter.firmware().destroy_qp(Driver::qpn);
        EXPECT_TRUE(far.adapter.is_command_running());
        EXPECT_EQ(far.load<int>(receiver.buffer), 0);
        receiver.await_command();
        EXPECT_EQ(far.load<int>(receiver.buffer), 42);
    });
}

TEST_F(Edge, ACacheMissReadsTheMappedTablesOrElseTakesAnIdleLinksTime) {
    const std::array<Machine*, 2> ends = {&machine(1), &machine(2)};
    ends[0]->adapter.firmware().map_icm(ends[0]->allocate(4096), 1);
    run([&] {
        for (const std::uint16_t lid : {1, 2}) {
            Driver driver(*ends.at(lid - 1), lid);
            driver.post_receive();
            driver.post_send(8);
            driver.await_completion();
        }
    });
    const auto miss_time = [&](std::uint16_t node) {
        const Probe miss = stays(node, stage::mtt_fetch).at(0);
        return to_ns(miss.ended - miss.started);
    };
    EXPECT_EQ(miss_time(1), 60);
    EXPECT_NEAR(miss_time(2), to_ns(2 * parameters.pcie.latency + parameters.host.memory_latency), 20);
}

TEST_F(Edge, AReceiveThatIsPostedLongAfterAnErrorIsFlushedAndTheSimulationStillEnds) {
    Machine& near = machine(1);
    run([&] {
        Driver driver(near, 1);
        near.adapter.firmware().modify_qp(Driver::qpn, QpState::error, {});
        for (const sc_time& quiet : {sc_time(5, SC_US), sc_time(800, SC_US)}) {
            wait(quiet);
            driver.post_receive();
            const sc_time deadline = sc_core::sc_time_stamp() + quiet / 16 + sc_time(2, SC_US);
            EXPECT_EQ(driver.await_completion().syndrome, mlx4::Syndrome::flushed);
            EXPECT_LT(sc_core::sc_time_stamp(), deadline);
        }
    });
    sc_core::sc_start();
    EXPECT_FALSE(sc_core::sc_pending_activity());
}

}  // namespace
}  // namespace hcasim::model::edge_test
