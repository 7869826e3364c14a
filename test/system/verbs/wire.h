// Two hosts, ways to connect their QPs, and ways to post.
#pragma once

#include "test/system/verbs/host.h"

namespace hcasim::test {

inline constexpr std::uint32_t grh_bytes = 40;

// The kit's, with limits that are quick to reach.
ibv_qp_attr attributes_towards(const Host& peer, std::uint32_t peer_qpn);
ibv_qp_attr attributes_of(ibv_qp* qp);
ibv_qp_state state_of(ibv_qp* qp);

// A signalled request with one SGE.
struct Request : ibv_send_wr {
    Request(ibv_wr_opcode code, ibv_sge local, std::uint64_t id = 0);

    Request& at(std::uint64_t address, std::uint32_t rkey);
    Request& at(const Host& peer, std::uint32_t offset = 0) {
        return at(peer.address(offset), peer.mr->rkey);
    }
    Request& to(ibv_ah* ah, std::uint32_t qpn, std::uint32_t qkey = kit::qkey);
    Request& unsignalled();
    int try_on(ibv_qp* qp);
    void post(ibv_qp* qp) { EXPECT_EQ(try_on(qp), 0); }

    ibv_sge range;
};

int try_receive(ibv_qp* qp, ibv_sge range, std::uint64_t id = 0);
int try_receive(ibv_srq* srq, ibv_sge range, std::uint64_t id = 0);
template <typename Queue>
void receive(Queue* queue, ibv_sge range, std::uint64_t id = 0) {
    EXPECT_EQ(try_receive(queue, range, id), 0);
}

// For EXPECT_TRUE. The vendor syndrome is checked too.
testing::AssertionResult ended(const ibv_wc& completion, ibv_wc_status status, std::uint64_t id = 0);
testing::AssertionResult succeeded(const ibv_wc& completion, ibv_wc_opcode opcode, std::uint64_t id = 0);

class Wire : public testing::Test {
protected:
    // Creates whichever of the two QPs is missing.
    void make_qps(ibv_qp_type type = IBV_QPT_RC);
    // Both ends get what `adjust` changes.
    void connect(ibv_qp_type type = IBV_QPT_RC, void (*adjust)(ibv_qp_attr&) = nullptr);
    // Posts on `qp`, and waits for the completion.
    ibv_wc run(Request request);

    Host near{0};
    Host far{1};
    // What a test wants to outlive the QPs.
    Owned<ibv_comp_channel> channel;
    Owned<ibv_cq> other_cq;
    Owned<ibv_srq> srq;
    Owned<ibv_qp> qp;    // near's
    Owned<ibv_qp> peer;  // far's
    Owned<ibv_ah> ah;    // from near to far
};

}  // namespace hcasim::test
