#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "test/provider/endpoint.h"

namespace hcasim::test {
namespace {

// The error number of a verb that returns an object.
int refusal_of(const void* object) {
    return object == nullptr ? errno : 0;
}

TEST(Provider, ClaimsOnlySimulatedDevices) {
    Machine machine({Driver::ours, Driver::stock});
    ibv_context* simulated = machine.open_device(0);
    ASSERT_NE(machine.open_device(1), nullptr);
    EXPECT_THAT(machine.announced, testing::ElementsAre(simulated));
    EXPECT_EQ(ibv_close_device(simulated), 0);
}

TEST(Sysfs, DescribesTheAdapterAsOnARealMachine) {
    const Machine machine({Driver::ours, Driver::ours});
    const std::string device = machine.root.file("sys/class/infiniband/mlx4_1");
    const auto attribute = [&](const std::string& name) {
        std::string line;
        std::getline(std::ifstream(device + "/" + name), line);
        return line;
    };
    EXPECT_EQ(std::filesystem::read_symlink(device),
              "../../devices/pci0000:f0/0000:f0:01.0/infiniband/mlx4_1");
    EXPECT_EQ(attribute("hca_type"), "MT4099");
    EXPECT_EQ(attribute("board_id"), "HCASIM_SIMULATED");
    EXPECT_EQ(attribute("ports/1/rate"), "40 Gb/sec (4X QDR)");
    EXPECT_EQ(attribute("ports/1/pkeys/127"), "0x0000");
    EXPECT_EQ(attribute("device/vendor"), "0x15b3");
    EXPECT_EQ(attribute("device/local_cpus"), "00ff");  // the first of two sockets
    EXPECT_EQ(attribute("device/current_link_speed"), "8.0 GT/s PCIe");
}

TEST_P(EitherDriver, ReportsAConnectX3) {
    ibv_device_attr_ex all{};
    ASSERT_EQ(ibv_query_device_ex(local.context, nullptr, &all), 0);
    const ibv_device_attr& device = all.orig_attr;
    EXPECT_STREQ(device.fw_ver, "2.42.5000");
    EXPECT_EQ(std::tuple(device.vendor_id, device.vendor_part_id, device.max_qp_wr, device.max_cqe),
              std::tuple(0x02c9U, 4099U, 16351, 4194303));
    EXPECT_EQ(all.hca_core_clock, 427000U);
    EXPECT_EQ(device.node_guid, ibv_get_device_guid(local.context->device));

    ibv_port_attr port{};
    ASSERT_EQ(ibv_query_port(local.context, 1, &port), 0);
    EXPECT_EQ(std::tuple(port.state, port.active_mtu), std::tuple(IBV_PORT_ACTIVE, IBV_MTU_4096));
    EXPECT_EQ(ibv_query_port(local.context, 2, &port), EINVAL);
    ibv_gid_entry gid{};
    ASSERT_EQ(ibv_query_gid_ex(local.context, 1, 0, &gid, 0), 0);
    EXPECT_EQ(gid.gid.raw[0], 0xfe);
    EXPECT_EQ(gid.gid_type, IBV_GID_TYPE_IB);
}

TEST_P(EitherDriver, GivesEachAdapterNumbersOfItsOwn) {
    EXPECT_NE(local.create_qp()->qp_num, remote.create_qp()->qp_num);
    EXPECT_NE(local.mr->rkey, remote.mr->rkey);
}

TEST_P(EitherDriver, RefusesQueuesBeyondTheCardsLimits) {
    for (ibv_qp_cap asked : {ibv_qp_cap{16352, 1, 1, 1, 0},
                             {1, 16352, 1, 1, 0},
                             {1, 1, 33, 1, 0},
                             {1, 1, 1, 33, 0},
                             {1, 1, 1, 1, 929}}) {
        EXPECT_EQ(refusal_of(local.create_qp(IBV_QPT_RC, asked)), EINVAL);
    }
    ibv_qp_cap largest{16351, 16351, 32, 32, 928};
    EXPECT_EQ(refusal_of(local.create_qp(IBV_QPT_RC, largest)), 0);
    EXPECT_EQ(refusal_of(ibv_create_cq(local.context, 0, nullptr, nullptr, 0)), EINVAL);
    EXPECT_EQ(refusal_of(ibv_create_cq(local.context, 4194304, nullptr, nullptr, 0)), EINVAL);
    EXPECT_EQ(refusal_of(ibv_create_cq(local.context, 1, nullptr, nullptr, local.context->num_comp_vectors)),
              EINVAL);
    ibv_srq_init_attr srq{nullptr, {16384, 1, 0}};
    EXPECT_EQ(refusal_of(ibv_create_srq(local.pd, &srq)), EINVAL);
    ibv_alloc_dm_attr device_memory{64, 0, 0};
    EXPECT_EQ(refusal_of(ibv_alloc_dm(local.context, &device_memory)), EOPNOTSUPP);
}

TEST_P(EitherDriver, RefusesBadRegistrations) {
    const Pages read_only(4096);
    mprotect(read_only.data(), 4096, PROT_READ);
    EXPECT_EQ(refusal_of(ibv_reg_mr(local.pd, local.buffer.data(), 8, IBV_ACCESS_REMOTE_WRITE)), EINVAL);
    EXPECT_EQ(refusal_of(ibv_reg_mr(local.pd, local.buffer.data(), 0, 0)), EINVAL);
    EXPECT_EQ(refusal_of(ibv_reg_mr_iova(local.pd, local.buffer.data(), 8, 1, 0)), EINVAL);
    EXPECT_EQ(refusal_of(ibv_reg_mr(local.pd, nullptr, 8, 0)), EFAULT);
    EXPECT_EQ(refusal_of(ibv_reg_mr(local.pd, read_only.data(), 8, IBV_ACCESS_LOCAL_WRITE)), EFAULT);
    EXPECT_EQ(refusal_of(ibv_reg_mr(local.pd, read_only.data(), 8, IBV_ACCESS_RELAXED_ORDERING)), 0);
}

TEST_P(EitherDriver, DestroysNothingThatIsInUse) {
    const std::size_t pins = machine.rig.memory.pin_count();
    ibv_srq_init_attr attributes{nullptr, {4, 1, 0}};
    ibv_srq* srq = ibv_create_srq(local.pd, &attributes);
    ibv_qp* qp = local.create_qp(IBV_QPT_RC, srq);
    EXPECT_EQ(ibv_destroy_srq(srq), EBUSY);
    EXPECT_EQ(ibv_destroy_cq(local.cq), EBUSY);
    EXPECT_EQ(ibv_dealloc_pd(local.pd), EBUSY);
    EXPECT_EQ(ibv_destroy_qp(qp), 0);
    EXPECT_EQ(ibv_destroy_srq(srq), 0);
    EXPECT_EQ(machine.rig.memory.pin_count(), pins);
    EXPECT_EQ(ibv_destroy_cq(local.cq), 0);
    EXPECT_EQ(ibv_dereg_mr(local.mr), 0);
    EXPECT_EQ(ibv_dealloc_pd(local.pd), 0);
}

TEST_P(EitherDriver, TenThousandQpsLeaveNothingBehind) {
    const std::size_t pins = machine.rig.memory.pin_count();
    std::vector<ibv_qp*> qps(10000);
    for (ibv_qp*& qp : qps) {
        qp = local.create_qp();
        ASSERT_NE(qp, nullptr);
    }
    for (ibv_qp* qp : qps) {
        ASSERT_EQ(ibv_destroy_qp(qp), 0);
    }
    EXPECT_EQ(machine.rig.memory.pin_count(), pins);
}

TEST_P(EitherDriver, ReportsAQpAsTheCardStoresIt) {
    connect();
    ibv_qp_attr attributes{};
    ibv_qp_init_attr initial{};
    ASSERT_EQ(ibv_query_qp(local_qp, &attributes, IBV_QP_STATE, &initial), 0);
    EXPECT_EQ(attributes.qp_state, IBV_QPS_RTS);
    EXPECT_EQ(attributes.dest_qp_num, remote_qp->qp_num);
    EXPECT_EQ(attributes.ah_attr.dlid, lid_of(remote.context));
    EXPECT_EQ(attributes.max_rd_atomic, 4) << "3, rounded up";
    EXPECT_EQ(std::tuple(initial.cap.max_send_wr, initial.cap.max_recv_wr, initial.cap.max_inline_data),
              std::tuple(47U, 16U, 88U));
    EXPECT_EQ(kit::move_to(local_qp, IBV_QPS_RTR), EINVAL);
}

}  // namespace
}  // namespace hcasim::test
