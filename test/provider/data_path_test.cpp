#include <gmock/gmock.h>
#include <poll.h>

#include <cstring>

#include "test/provider/endpoint.h"

namespace hcasim::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

bool is_readable(int descriptor) {
    pollfd question{descriptor, POLLIN, 0};
    return poll(&question, 1, 0) == 1;
}

std::vector<RequestId> traced_requests(const Rig& rig, std::string_view stage) {
    std::vector<RequestId> requests;
    for (const Probe& probe : rig.cpu_probes) {
        if (probe.stage == stage) {
            requests.push_back(probe.request);
        }
    }
    return requests;
}

TEST_P(EitherDriver, DeliversADatagram) {
    connect(IBV_QPT_UD);
    std::memcpy(local.buffer.data(), "hello", 6);
    ibv_ah_attr address{};
    address.dlid = lid_of(remote.context);
    address.port_num = 1;
    ibv_sge source = local.entry(0, 6);
    ibv_send_wr request{};
    request.sg_list = &source;
    request.num_sge = 1;
    request.opcode = IBV_WR_SEND_WITH_IMM;
    request.send_flags = IBV_SEND_INLINE;
    request.imm_data = 0x12345678;
    request.wr.ud = {ibv_create_ah(local.pd, &address), remote_qp->qp_num, kit::qkey};
    remote.receive(remote_qp, 5);
    local.post(local_qp, request);

    const ibv_wc completion = remote.poll().at(0);
    EXPECT_EQ(local.blueflame_writes, 1);
    EXPECT_EQ(std::tuple(completion.wr_id, completion.status, completion.opcode, completion.byte_len),
              std::tuple(5U, IBV_WC_SUCCESS, IBV_WC_RECV, 46U));
    EXPECT_EQ(std::tuple(completion.wc_flags, completion.imm_data),
              std::tuple(+IBV_WC_WITH_IMM, 0x12345678U));
    EXPECT_EQ(std::tuple(completion.src_qp, completion.slid),
              std::tuple(local_qp->qp_num, lid_of(local.context)));
    EXPECT_STREQ(reinterpret_cast<const char*>(remote.buffer.data() + 40), "hello");
}

TEST_P(EitherDriver, FreesSendSlotsOnlyByPolling) {
    connect(IBV_QPT_UC);
    for (int id = 0; id < 47; ++id) {
        ASSERT_EQ(local.send(local_qp, id), 0);
    }
    machine.rig.run_for(1ms);
    EXPECT_EQ(local.send(local_qp, 47), ENOMEM);
    EXPECT_EQ(local.poll().size(), 47U);
    EXPECT_EQ(local.send(local_qp, 47), 0);
}

TEST_P(EitherDriver, AReceivePostedTooLateIsNotSeen) {
    connect();
    remote.receive(remote_qp, 1, 20us);
    local.send(local_qp, 2);
    const ibv_wc completion = local.poll().at(0);
    EXPECT_EQ(std::tuple(completion.wr_id, completion.status), std::tuple(2U, IBV_WC_RNR_RETRY_EXC_ERR));
}

TEST_P(EitherDriver, ResetRemovesOnlyThatQpsCompletions) {
    connect(IBV_QPT_UC);
    ibv_qp* other = local.create_qp(IBV_QPT_UC);
    connect_to(other, remote_qp);
    for (int id = 0; id < 6; ++id) {
        local.send(id % 2 == 0 ? local_qp : other, id);
        machine.rig.run_for(10us);
    }
    ASSERT_EQ(kit::move_to(local_qp, IBV_QPS_RESET), 0);
    connect_to(local_qp, remote_qp);
    local.send(local_qp, 6);
    EXPECT_THAT(local.poll_ids(), ElementsAre(1, 3, 5, 6));

    const auto posts = traced_requests(machine.rig, "post_send");
    EXPECT_THAT(traced_requests(machine.rig, "poll"),
                ElementsAre(posts.at(1), posts.at(3), posts.at(5), posts.at(6)));
}

TEST_P(EitherDriver, ResizingACqKeepsItsEntriesInOrder) {
    connect(IBV_QPT_UC);
    std::uint64_t id = 0;
    for (const int entries : {7, 200, 15, 7, 63}) {
        local.send(local_qp, id);
        local.send(local_qp, id + 1);
        machine.rig.run_for(100us);
        EXPECT_EQ(ibv_resize_cq(local.cq, 1), EINVAL);
        ASSERT_EQ(ibv_resize_cq(local.cq, entries), 0);
        local.send(local_qp, id + 2);
        ASSERT_THAT(local.poll_ids(), ElementsAre(id, id + 1, id + 2));
        id += 3;
    }
}

TEST_P(EitherDriver, ACqOfTheLargestSizeWorks) {
    local.cq = ibv_create_cq(local.context, 4194303, nullptr, nullptr, 0);
    connect(IBV_QPT_UC);
    local.send(local_qp, 1);
    EXPECT_THAT(local.poll_ids(), ElementsAre(1));
}

TEST_P(EitherDriver, AnArmedCqInterruptsOnce) {
    connect(IBV_QPT_UC);
    ibv_cq* cq = nullptr;
    void* cq_context = nullptr;
    constexpr int rounds = 6;  // the arm's sequence number wraps
    for (int round = 0; round < rounds; ++round) {
        local.arm();
        local.send(local_qp, 1);
        local.send(local_qp, 2);
        EXPECT_FALSE(is_readable(local.channel->fd));
        local.poll();
        ASSERT_TRUE(is_readable(local.channel->fd));
        ASSERT_EQ(ibv_get_cq_event(local.channel, &cq, &cq_context), 0);
        EXPECT_EQ(ibv_get_cq_event(local.channel, &cq, &cq_context), -1);
    }
    EXPECT_EQ(cq, local.cq);
    const config::DeviceParameters& device = machine.rig.parameters.device;
    EXPECT_EQ(machine.rig.cluster.node(0).cores()[0].handler_time(),
              rounds * (device.interrupt_entry + device.interrupt_event + device.interrupt_exit));
    EXPECT_EQ(traced_requests(machine.rig, "interrupt").at(1),
              traced_requests(machine.rig, "post_send").at(2));

    // An event that is never read needs no acknowledgement, and goes with its CQ.
    local.arm();
    local.send(local_qp, 3);
    local.poll();
    ibv_ack_cq_events(local.cq, rounds);
    ibv_destroy_qp(local_qp);
    EXPECT_EQ(ibv_destroy_cq(local.cq), 0);
    EXPECT_FALSE(is_readable(local.channel->fd));
}

TEST_P(EitherDriver, ModerationDelaysTheEvent) {
    connect(IBV_QPT_UC);
    ibv_modify_cq_attr moderation{IBV_CQ_ATTR_MODERATE, {10, 150}};
    ASSERT_EQ(ibv_modify_cq(local.cq, &moderation), 0);
    local.arm();
    local.send(local_qp, 1);
    machine.rig.run_for(140us);
    EXPECT_FALSE(is_readable(local.channel->fd));
    machine.rig.run_for(20us);
    EXPECT_TRUE(is_readable(local.channel->fd));
}

TEST_P(EitherDriver, AnSrqRecyclesItsSlotsAndReportsItsLimit) {
    ibv_srq_init_attr attributes{nullptr, {3, 1, 0}};
    ibv_srq* srq = ibv_create_srq(remote.pd, &attributes);
    connect(IBV_QPT_RC, srq);
    for (std::uint64_t id = 0; id < 12; id += 3) {
        for (std::uint64_t next = id; next < id + 3; ++next) {
            ASSERT_EQ(remote.receive(remote_qp, next), 0);
            local.send(local_qp, next);
        }
        EXPECT_EQ(remote.receive(remote_qp, 99), -1);
        ASSERT_THAT(remote.poll_ids(), ElementsAre(id, id + 1, id + 2));
    }
    EXPECT_EQ(traced_requests(machine.rig, "poll"), traced_requests(machine.rig, "post_recv"));

    remote.receive(remote_qp, 12);
    ibv_srq_attr limit{0, 0, 1};
    ASSERT_EQ(ibv_modify_srq(srq, &limit, IBV_SRQ_LIMIT), 0);
    local.send(local_qp, 12);
    remote.poll();
    ibv_async_event event{};
    ASSERT_EQ(ibv_get_async_event(remote.context, &event), 0);
    EXPECT_EQ(std::tuple(event.event_type, event.element.srq), std::tuple(IBV_EVENT_SRQ_LIMIT_REACHED, srq));
    ibv_ack_async_event(&event);
    ibv_destroy_qp(remote_qp);
    EXPECT_EQ(ibv_destroy_srq(srq), 0);
}

TEST_P(EitherDriver, ReregistrationChangesWhatAPeerMayDo) {
    connect();
    ibv_sge source = local.entry(0, 8);
    ibv_send_wr request{};
    request.sg_list = &source;
    request.num_sge = 1;
    request.opcode = IBV_WR_RDMA_WRITE;
    request.send_flags = IBV_SEND_SIGNALED;
    request.wr.rdma = {remote.buffer.address(), remote.mr->rkey};
    local.post(local_qp, request);
    EXPECT_EQ(local.poll().at(0).status, IBV_WC_SUCCESS);

    ASSERT_EQ(
        ibv_rereg_mr(remote.mr, IBV_REREG_MR_CHANGE_ACCESS, nullptr, nullptr, 0, IBV_ACCESS_REMOTE_READ), 0);
    local.post(local_qp, request);
    EXPECT_EQ(local.poll().at(0).status, IBV_WC_REM_ACCESS_ERR);
    ibv_async_event event{};
    ASSERT_EQ(ibv_get_async_event(remote.context, &event), 0);
    EXPECT_EQ(std::tuple(event.event_type, event.element.qp), std::tuple(IBV_EVENT_QP_ACCESS_ERR, remote_qp));
}

TEST_P(EitherDriver, APeerKilledInMidTransferExhaustsTheRetries) {
    connect();
    ibv_sge source = local.entry(0, 1 << 16);
    ibv_send_wr request{};
    request.sg_list = &source;
    request.num_sge = 1;
    request.opcode = IBV_WR_RDMA_WRITE;
    request.wr.rdma = {remote.buffer.address(), remote.mr->rkey};
    local.post(local_qp, request);
    machine.rig.run_for(8us);
    const std::size_t pins = machine.rig.memory.pin_count();
    machine.kill(remote.context);
    EXPECT_EQ(pins - machine.rig.memory.pin_count(), 6U)
        << "a region, a CQ and its record, two rings and a record";
    machine.rig.run_for(10s);
    EXPECT_EQ(local.poll().at(0).status, IBV_WC_RETRY_EXC_ERR);
}

TEST(Provider, RingsTheDoorbellWhenTheAdapterHasNoBlueFlame) {
    config::Parameters parameters = Rig::two_adapters();
    parameters.hca.blueflame = false;
    parameters.device.cqe_size = "32";
    Machine machine({Driver::ours, Driver::ours}, parameters);
    Endpoint end(machine, 0);
    ibv_qp* qp = end.create_qp();
    connect_to(qp, qp);
    ibv_send_wr empty_write{};
    empty_write.wr_id = 1;
    empty_write.opcode = IBV_WR_RDMA_WRITE;
    empty_write.send_flags = IBV_SEND_SIGNALED;
    end.post(qp, empty_write);
    EXPECT_THAT(end.poll_ids(), ElementsAre(1));
    EXPECT_EQ(end.blueflame_writes, 0);
}

}  // namespace
}  // namespace hcasim::test
