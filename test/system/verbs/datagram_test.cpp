// UD: the GRH, Q_Keys, and multicast.
#include <arpa/inet.h>
#include <cstring>

#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

class Datagrams : public Wire {
protected:
    static constexpr ibv_gid group{{0xff, 0x12, 0x40, 0x1b, 0xff, 0xff, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
    static constexpr std::uint16_t group_lid = 0xc001;

    Datagrams() { connect(IBV_QPT_UD); }

    Request datagram(std::uint32_t length = 64) const {
        return Request(IBV_WR_SEND, near.range(0, length)).to(ah.get(), peer->qp_num);
    }

    void address_globally(const ibv_gid& gid, std::uint16_t lid) {
        ibv_ah_attr path = far.path_to_it();
        path.dlid = lid;
        path.is_global = 1;
        path.grh = {gid, 0x12345, 0, 9, 0x5a};
        path.sl = 3;
        ah = own(ibv_create_ah(near.pd.get(), &path));
    }

    void send_to_group() {
        address_globally(group, group_lid);
        Request(IBV_WR_SEND, near.range()).to(ah.get(), 0xffffff).unsignalled().post(qp.get());
    }

    static Owned<ibv_qp> make_ready_qp(const Host& host, const ibv_qp_init_attr_ex& shape) {
        auto made = host.make_qp(shape);
        EXPECT_EQ(kit::bring_up(made.get(), attributes_towards(host, 0)), 0);
        return made;
    }
};

TEST_F(Datagrams, ReceiveKeepsFortyBytesWithOrWithoutAGrh) {
    const auto room = far.bytes(0, grh_bytes);
    receive(peer.get(), far.range(0, grh_bytes + 64));
    EXPECT_TRUE(succeeded(run(datagram()), IBV_WC_SEND));
    const ibv_wc arrival = far.completion();
    EXPECT_TRUE(succeeded(arrival, IBV_WC_RECV));
    EXPECT_EQ(arrival.byte_len, grh_bytes + 64);
    EXPECT_EQ(arrival.wc_flags, 0);
    EXPECT_EQ(arrival.src_qp, qp->qp_num);
    EXPECT_EQ(arrival.slid, near.lid);
    EXPECT_EQ(far.bytes(0, grh_bytes), room);
    EXPECT_EQ(far.bytes(grh_bytes), near.bytes());
}

TEST_F(Datagrams, GrhArrivesAndLeadsBack) {
    address_globally(far.gid, far.lid);
    receive(peer.get(), far.range(0, 200));
    receive(qp.get(), near.range(1024, 200), 5);
    datagram().unsignalled().post(qp.get());
    ibv_wc arrival = far.completion();
    EXPECT_EQ(arrival.wc_flags, IBV_WC_GRH);
    EXPECT_EQ(arrival.sl, 3);
    ibv_grh header{};
    std::memcpy(&header, far.buffer.data(), sizeof header);
    EXPECT_EQ(ntohl(header.version_tclass_flow), 0x65a12345);
    EXPECT_EQ(header.next_hdr, 0x1b);
    EXPECT_EQ(header.hop_limit, 9);

    const auto back = own(ibv_create_ah_from_wc(far.pd.get(), &arrival, &header, 1));
    Request(IBV_WR_SEND, far.range()).to(back.get(), arrival.src_qp).post(peer.get());
    EXPECT_TRUE(succeeded(near.completion(), IBV_WC_RECV, 5));
}

TEST_F(Datagrams, GrhForAnotherPortIsDropped) {
    address_globally(near.gid, far.lid);
    receive(peer.get(), far.range(0, 200));
    EXPECT_TRUE(succeeded(run(datagram()), IBV_WC_SEND));
    EXPECT_TRUE(far.stays_quiet());
}

TEST_F(Datagrams, ReceiveWithoutRoomForTheGrhFails) {
    receive(peer.get(), far.range(0, grh_bytes + 63));
    EXPECT_TRUE(succeeded(run(datagram()), IBV_WC_SEND));
    EXPECT_TRUE(ended(far.completion(), IBV_WC_LOC_LEN_ERR));
}

TEST_F(Datagrams, WrongQkeyAndMissingReceiveDropInSilence) {
    EXPECT_TRUE(succeeded(run(datagram()), IBV_WC_SEND));
    EXPECT_TRUE(far.stays_quiet());
    ibv_port_attr before{};
    ibv_port_attr after{};
    ASSERT_EQ(ibv_query_port(far.context.get(), 1, &before), 0);
    receive(peer.get(), far.range(0, 200));
    EXPECT_TRUE(succeeded(run(datagram().to(ah.get(), peer->qp_num, kit::qkey + 1)), IBV_WC_SEND));
    EXPECT_TRUE(far.stays_quiet());
    ASSERT_EQ(ibv_query_port(far.context.get(), 1, &after), 0);
    EXPECT_EQ(after.qkey_viol_cntr, before.qkey_viol_cntr + 1);

    // With its top bit set, a Q_Key stands for the sender's own.
    EXPECT_TRUE(succeeded(run(datagram().to(ah.get(), peer->qp_num, 1U << 31)), IBV_WC_SEND));
    EXPECT_TRUE(succeeded(far.completion(), IBV_WC_RECV));
}

TEST_F(Datagrams, SendErrorStopsOnlySendingUntilTheQpGoesBackToRts) {
    EXPECT_TRUE(ended(run(datagram(4097)), IBV_WC_LOC_LEN_ERR));
    EXPECT_EQ(state_of(qp.get()), IBV_QPS_SQE);
    EXPECT_TRUE(ended(run(datagram()), IBV_WC_WR_FLUSH_ERR));

    ibv_ah_attr path = near.path_to_it();
    const auto back = own(ibv_create_ah(far.pd.get(), &path));
    receive(qp.get(), near.range(0, 200));
    Request(IBV_WR_SEND, far.range()).to(back.get(), qp->qp_num).unsignalled().post(peer.get());
    EXPECT_TRUE(succeeded(near.completion(), IBV_WC_RECV));

    ASSERT_EQ(kit::move_to(qp.get(), IBV_QPS_RTS), 0);
    receive(peer.get(), far.range(0, grh_bytes + 4096));
    EXPECT_TRUE(succeeded(run(datagram(4096)), IBV_WC_SEND));
    EXPECT_TRUE(succeeded(far.completion(), IBV_WC_RECV));
}

TEST_F(Datagrams, MulticastReachesEachMemberOnce) {
    const auto second = make_ready_qp(far, far.qp_shape(IBV_QPT_UD));
    const auto outsider = make_ready_qp(far, far.qp_shape(IBV_QPT_UD));
    for (ibv_qp* member : {qp.get(), peer.get(), peer.get(), second.get()}) {
        ASSERT_EQ(ibv_attach_mcast(member, &group, group_lid), 0);
    }
    receive(qp.get(), near.range(1024, 200));
    receive(peer.get(), far.range(0, 200), 1);
    receive(peer.get(), far.range(0, 200), 9);
    receive(second.get(), far.range(1024, 200), 2);
    receive(outsider.get(), far.range(2048, 200), 9);
    send_to_group();
    EXPECT_TRUE(succeeded(near.completion(), IBV_WC_RECV));
    EXPECT_TRUE(succeeded(far.completion(), IBV_WC_RECV, 1));
    EXPECT_TRUE(succeeded(far.completion(), IBV_WC_RECV, 2));
    EXPECT_EQ(far.bytes(1024 + grh_bytes), near.bytes());
    EXPECT_TRUE(far.stays_quiet());

    for (ibv_qp* member : {qp.get(), peer.get(), second.get()}) {
        ASSERT_EQ(ibv_detach_mcast(member, &group, group_lid), 0);
    }
    send_to_group();
    EXPECT_TRUE(far.stays_quiet());
}

TEST_F(Datagrams, QpCanBlockItsOwnMulticast) {
    ibv_qp_init_attr_ex shape = near.qp_shape(IBV_QPT_UD);
    shape.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
    shape.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
    const auto neighbour = std::exchange(qp, make_ready_qp(near, shape));
    for (ibv_qp* member : {qp.get(), neighbour.get()}) {
        ASSERT_EQ(ibv_attach_mcast(member, &group, group_lid), 0);
        receive(member, near.range(1024, 200));
    }
    send_to_group();
    EXPECT_EQ(near.completion().qp_num, neighbour->qp_num);
    EXPECT_TRUE(near.stays_quiet());
    for (ibv_qp* member : {qp.get(), neighbour.get()}) {
        EXPECT_EQ(ibv_detach_mcast(member, &group, group_lid), 0);
    }
}

TEST_F(Datagrams, MulticastRefusals) {
    EXPECT_EQ(ibv_attach_mcast(near.make_qp(IBV_QPT_RC).get(), &group, group_lid), EINVAL);
    EXPECT_EQ(ibv_attach_mcast(qp.get(), &near.gid, group_lid), EINVAL);
    EXPECT_EQ(ibv_attach_mcast(qp.get(), &group, near.lid), EINVAL);
    EXPECT_EQ(ibv_detach_mcast(qp.get(), &group, group_lid), EINVAL);

    ibv_device_attr device{};
    ASSERT_EQ(ibv_query_device(near.context.get(), &device), 0);
    std::vector<Owned<ibv_qp>> members(device.max_mcast_qp_attach);
    for (auto& member : members) {
        member = near.make_qp(IBV_QPT_UD);
        ASSERT_EQ(ibv_attach_mcast(member.get(), &group, group_lid), 0);
    }
    EXPECT_EQ(ibv_attach_mcast(qp.get(), &group, group_lid), ENOMEM);
    EXPECT_EQ(ibv_destroy_qp(members[0].get()), EBUSY);
    for (const auto& member : members) {
        EXPECT_EQ(ibv_detach_mcast(member.get(), &group, group_lid), 0);
    }
}

}  // namespace
}  // namespace hcasim::test
