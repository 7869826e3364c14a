// Requests that the adapter cannot carry out.
#include <algorithm>
#include <cstdlib>

#include "test/system/card/guest/ends.h"

using guest::End;
using guest::Ends;
using guest::report;

namespace {

struct Connected : Ends {
    explicit Connected(ibv_qp_type type = IBV_QPT_RC) : Ends(type) { connect(); }
};

ibv_send_wr bind_request(const End& end, ibv_mr* region, std::uint64_t length) {
    ibv_mw* window = ibv_alloc_mw(end.pd, IBV_MW_TYPE_2);
    REQUIRE(window != nullptr && region != nullptr);
    ibv_send_wr request{};
    request.opcode = IBV_WR_BIND_MW;
    request.send_flags = IBV_SEND_SIGNALED;
    request.bind_mw = {
        window, ibv_inc_rkey(window->rkey), {region, end.range(0).addr, length, IBV_ACCESS_REMOTE_WRITE}};
    return request;
}

void bind_to_region(int access, std::uint64_t length) {
    Connected ends;
    ends.run(bind_request(ends.near, ibv_reg_mr(ends.near.pd, ends.near.buffer.data(), 100, access), length));
}

std::uint32_t bound_key(const End& end) {
    const ibv_send_wr request = bind_request(end, end.mr, 64);
    end.post(request);
    REQUIRE(end.status() == IBV_WC_SUCCESS);
    return request.bind_mw.rkey;
}

void send_with_invalidate(Ends& ends, std::uint32_t key) {
    ibv_send_wr request = ends.request(IBV_WR_SEND_WITH_INV);
    request.invalidate_rkey = key;
    ends.run_into(request, ends.far.range(64));
}

void flush_a_receive() {
    const Connected ends;
    ends.far.receive(ends.far.range(64));
    REQUIRE(kit::move_to(ends.far.qp, IBV_QPS_ERR) == 0);
    report("receiver_status", ends.far.status());
}

void drop_a_datagram() {
    Connected ends(IBV_QPT_UD);
    ends.run(ends.request(IBV_WR_SEND));
}

void skip_a_state() {
    const Ends ends;
    report("error", kit::move_to(ends.near.qp, IBV_QPS_RTS));
}

}  // namespace

GUEST_CASE(read_into_empty_sge) {
    Connected ends;
    ibv_send_wr request = ends.request(IBV_WR_RDMA_READ);
    ends.pieces[1] = ends.near.range(0);
    request.num_sge = 2;
    ends.run(request);
}

GUEST_CASE(write_from_empty_sge) {
    Connected ends;
    ends.run(ends.request(IBV_WR_RDMA_WRITE, 0));
}

GUEST_CASE(read_without_sges) {
    Connected ends;
    ibv_send_wr request = ends.request(IBV_WR_RDMA_READ);
    request.num_sge = 0;
    ends.run(request);
}

GUEST_CASE(inline_read) {
    Connected ends;
    ibv_send_wr request = ends.request(IBV_WR_RDMA_READ);
    request.send_flags |= IBV_SEND_INLINE;
    ends.run(request);
}

GUEST_CASE(read_with_31_sges) {
    Ends ends(IBV_QPT_RC, 31);
    ends.connect();
    ibv_send_wr request = ends.request(IBV_WR_RDMA_READ);
    std::fill(ends.pieces.begin(), ends.pieces.end(), ends.near.range(8));
    request.num_sge = 31;
    ends.run(request);
}

GUEST_CASE(read_on_uc) {
    Connected ends(IBV_QPT_UC);
    ends.run(ends.request(IBV_WR_RDMA_READ));
}

GUEST_CASE(long_message) {
    Connected ends;
    ends.run(ends.request(IBV_WR_RDMA_WRITE, (1U << 30) + 1));
}

GUEST_CASE(short_atomic) {
    Connected ends;
    ends.run(ends.request(IBV_WR_ATOMIC_FETCH_AND_ADD, 4));
}

GUEST_CASE(handle_of_other_pd) {
    Connected ends(IBV_QPT_UD);
    ibv_send_wr request = ends.request(IBV_WR_SEND);
    request.wr.ud.ah = ibv_create_ah(ibv_alloc_pd(ends.near.context), &ends.near.attributes.ah_attr);
    ends.run(request);
}

GUEST_CASE(wrong_lkey) {
    Connected ends;
    const ibv_send_wr request = ends.request(IBV_WR_RDMA_WRITE);
    ends.pieces[0].lkey = 0x777;
    ends.run(request);
}

GUEST_CASE(wrong_rkey_with_immediate) {
    Connected ends;
    ibv_send_wr request = ends.request(IBV_WR_RDMA_WRITE_WITH_IMM);
    request.wr.rdma.rkey = 0x777;
    ends.run_into(request, ends.far.range(8));
}

GUEST_CASE(wrong_rkey) {
    Connected ends;
    ibv_send_wr request = ends.request(IBV_WR_RDMA_READ);
    request.wr.rdma.rkey = 0x777;
    ends.run(request);
}

GUEST_CASE(wrong_lkey_in_receive) {
    Connected ends;
    ends.run_into(ends.request(IBV_WR_SEND), {ends.far.range(0).addr, 8, 0x777});
}

GUEST_CASE(short_receive) {
    Connected ends;
    ends.run_into(ends.request(IBV_WR_SEND), ends.far.range(7));
}

GUEST_CASE(no_receive) {
    Connected ends;
    ends.run(ends.request(IBV_WR_SEND));
}

GUEST_CASE(overrun) {
    Connected ends;
    for (int index = 0; index < 65; ++index) {
        ends.near.post(ends.request(IBV_WR_RDMA_WRITE));
    }
}

GUEST_CASE(bind_without_right) {
    bind_to_region(IBV_ACCESS_LOCAL_WRITE, 100);
}

GUEST_CASE(bind_to_read_only_region) {
    bind_to_region(IBV_ACCESS_MW_BIND, 100);
}

GUEST_CASE(bind_beyond_region) {
    bind_to_region(IBV_ACCESS_MW_BIND | IBV_ACCESS_LOCAL_WRITE, 101);
}

GUEST_CASE(bind_to_nothing) {
    bind_to_region(IBV_ACCESS_MW_BIND | IBV_ACCESS_LOCAL_WRITE, 0);
}

GUEST_CASE(bind_twice) {
    Connected ends;
    const ibv_send_wr request = bind_request(ends.near, ends.near.mr, 64);
    ends.near.post(request);
    REQUIRE(ends.near.status() == IBV_WC_SUCCESS);
    ends.run(request);
}

GUEST_CASE(invalidate_through_other_qp) {
    Connected ends;
    ibv_send_wr request = ends.request(IBV_WR_LOCAL_INV);
    request.num_sge = 0;
    request.invalidate_rkey = bound_key(ends.near);
    REQUIRE(ends.near.qp = kit::create_qp(ends.near.pd, ends.near.cq, IBV_QPT_RC, {1, 1, 1, 1, 0}));
    ends.near.go_to(IBV_QPS_RTS);
    ends.run(request);
}

GUEST_CASE(invalidate_peers_region) {
    Connected ends;
    send_with_invalidate(ends, ends.far.mr->rkey);
}

GUEST_CASE(invalidate_peers_old_key) {
    Connected ends;
    send_with_invalidate(ends, bound_key(ends.far) - 1);
}

// A program may survive these. Each exits with the status in its argument.

GUEST_CASE(flush) {
    flush_a_receive();
    std::exit(std::stoi(argument));
}

GUEST_CASE(dropped_datagram) {
    drop_a_datagram();
    std::exit(std::stoi(argument));
}

GUEST_CASE(skipped_state) {
    skip_a_state();
    std::exit(std::stoi(argument));
}
