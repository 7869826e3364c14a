// Every field that can be wrong in the attributes of CQs, SRQs, regions and address handles, and objects in
// use.
#include <sys/mman.h>

#include "test/system/refusals/guest/bench.h"

namespace refused {
namespace {

int create_cq(int entries, ibv_comp_channel* channel, int vector) {
    return error_of(ibv_create_cq(bench().context, entries, nullptr, channel, vector));
}

int create_cq_ex(void (*spoil)(ibv_cq_init_attr_ex&)) {
    ibv_cq_init_attr_ex shape{};
    shape.cqe = 15;
    spoil(shape);
    return error_of(ibv_create_cq_ex(bench().context, &shape));
}

int moderate(std::uint32_t mask) {
    ibv_modify_cq_attr change{mask, {1, 1}};
    return ibv_modify_cq(bench().cq, &change);
}

void make_four_completions() {
    ibv_qp* qp = bench().make_qp();
    REQUIRE(kit::bring_up(qp, bench().attributes(), IBV_QPS_INIT) == 0);
    ibv_recv_wr request{};
    ibv_recv_wr* refused = nullptr;
    for (int posted = 0; posted < 4; ++posted) {
        REQUIRE(ibv_post_recv(qp, &request, &refused) == 0);
    }
    REQUIRE(kit::move_to(qp, IBV_QPS_ERR) == 0);
    guest::spin_for_ns(100'000);
}

GUEST_CASE(cqs) {
    ibv_comp_channel no_channel{bench().context, 0, 0};
    check("ibv_create_cq",
          {
              {EINVAL, "cqe is 4194304, over the limit of 4194303",
               [] { return create_cq(1 << 22, nullptr, 0); }},
              {EINVAL, "cqe is 0, under the minimum of 1", [] { return create_cq(0, nullptr, 0); }},
              {EINVAL, "cqe is -1, under the minimum of 1", [] { return create_cq(-1, nullptr, 0); }},
              {EINVAL, "comp_vector is 999, over the limit of", [] { return create_cq(1, nullptr, 999); }},
              {EBADF, "channel has the descriptor 0", [&] { return create_cq(1, &no_channel, 0); }},
              {EINVAL, "cqe is 5000000, over", SPOILT(create_cq_ex, a.cqe = 5'000'000)},
              {EINVAL, "comp_vector is 500, over", SPOILT(create_cq_ex, a.comp_vector = 500)},
              {EOPNOTSUPP, "wc_flags has the bits 0x100,",
               SPOILT(create_cq_ex, a.wc_flags = IBV_WC_EX_WITH_CVLAN)},
              {EOPNOTSUPP, "wc_flags has the bits 0x10000000,", SPOILT(create_cq_ex, a.wc_flags = 1 << 28)},
              {EOPNOTSUPP, "wc_flags asks for the SLID",
               SPOILT(create_cq_ex, a.wc_flags = IBV_WC_EX_WITH_SLID | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP)},
              {EINVAL, "comp_mask has the bits 0x10", SPOILT(create_cq_ex, a.comp_mask = 0x10)},
              {EINVAL, "parent_domain", SPOILT(create_cq_ex, a.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD)},
              {EOPNOTSUPP, " flags has the bits 0x2",
               SPOILT(create_cq_ex, a.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
                      a.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN)},
          });
    check("ibv_modify_cq", {{EINVAL, "attr_mask is 0", [] { return moderate(0); }},
                            {EINVAL, "attr_mask has the bits 0x2", [] { return moderate(2); }}});
    make_four_completions();
    check("ibv_resize_cq",
          {{EINVAL, "cqe is 4194305, over", [] { return ibv_resize_cq(bench().cq, 4194305); }},
           {EINVAL, "cqe leaves no room", [] { return ibv_resize_cq(bench().cq, 2); }}});
}

int create_srq(void (*spoil)(ibv_srq_init_attr_ex&)) {
    ibv_srq_init_attr_ex shape{};
    shape.attr = {15, 1, 0};
    shape.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD;
    shape.pd = bench().pd;
    spoil(shape);
    return error_of(ibv_create_srq_ex(bench().context, &shape));
}

int modify_srq(ibv_srq_attr change, int mask) {
    return ibv_modify_srq(bench().make_srq(), &change, mask);
}

GUEST_CASE(srqs) {
    check("ibv_create_srq",
          {
              {EINVAL, "max_wr is 16384, over the limit of 16383", SPOILT(create_srq, a.attr.max_wr = 16384)},
              {EINVAL, "max_wr is 100000, over the limit of 16383",
               SPOILT(create_srq, a.attr.max_wr = 100'000)},
              {EINVAL, "max_sge is 32, over the limit of 31", SPOILT(create_srq, a.attr.max_sge = 32)},
              {accepted, "srq_limit is 16, over the limit of 15", SPOILT(create_srq, a.attr.srq_limit = 16)},
              {EOPNOTSUPP, "srq_type is 2", SPOILT(create_srq, a.srq_type = IBV_SRQT_TM)},
              {EINVAL, "comp_mask lacks the flag for pd", SPOILT(create_srq, a.comp_mask = 0), true},
              {EINVAL, "comp_mask lacks the flag for xrcd", SPOILT(create_srq, a.srq_type = IBV_SRQT_XRC)},
              {EINVAL, "cq is NULL",
               SPOILT(create_srq, a.srq_type = IBV_SRQT_XRC; a.xrcd = bench().make_xrcd();
                      a.comp_mask |= IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ),
               true},
          });
    const ibv_srq_attr larger{31, 0, 0};
    const ibv_srq_attr high_limit{0, 0, 16};
    check("ibv_modify_srq",
          {
              {EINVAL, "max_wr, but the card cannot resize",
               [&] { return modify_srq(larger, IBV_SRQ_MAX_WR); }},
              {EINVAL, "srq_limit is 16, over the limit of 15",
               [&] { return modify_srq(high_limit, IBV_SRQ_LIMIT); }},
              {accepted, "srq_attr_mask has the bits 0x4", [] { return modify_srq({}, 4); }},
          });
}

struct Registration {
    void* addr = map_page(PROT_READ | PROT_WRITE);
    std::size_t length = 4096;
    std::uint64_t iova = 0;
    unsigned access = IBV_ACCESS_LOCAL_WRITE;
    int flags = IBV_REREG_MR_CHANGE_ACCESS;  // of ibv_rereg_mr
};

ibv_mr* make_region(const Registration& asked) {
    return ibv_reg_mr_iova2(bench().pd, asked.addr, asked.length, asked.iova, asked.access);
}

int register_region(void (*spoil)(Registration&)) {
    Registration asked;
    spoil(asked);
    return error_of(make_region(asked));
}

template <int protection = PROT_READ | PROT_WRITE>
int reregister(void (*spoil)(Registration&)) {
    Registration asked{map_page(protection)};
    ibv_mr* region = make_region({asked.addr, asked.length, 0, IBV_ACCESS_REMOTE_READ});
    REQUIRE(region);
    spoil(asked);
    const int failed =
        ibv_rereg_mr(region, asked.flags, nullptr, asked.addr, asked.length, static_cast<int>(asked.access));
    return failed != 0 ? errno : accepted;
}

GUEST_CASE(regions) {
    check("ibv_reg_mr",
          {
              {EFAULT, "addr is 0x0 and length is 4096, but not all of that is mapped",
               SPOILT(register_region, a.addr = nullptr)},
              {EFAULT, "are read-only", SPOILT(register_region, a.addr = map_page(PROT_READ))},
              {EINVAL, "length is 0", SPOILT(register_region, a.length = 0)},
              {EINVAL, "length is 18446744073709551615", SPOILT(register_region, a.length = SIZE_MAX)},
              {EINVAL, "iova is 0x1 ", SPOILT(register_region, a.iova = 1)},
              {EINVAL, "access has IBV_ACCESS_REMOTE_WRITE, which needs IBV_ACCESS_LOCAL_WRITE",
               SPOILT(register_region, a.access = IBV_ACCESS_REMOTE_WRITE)},
              {EINVAL, "access has IBV_ACCESS_REMOTE_ATOMIC",
               SPOILT(register_region, a.access = IBV_ACCESS_REMOTE_ATOMIC)},
              {EINVAL, "access has the bits 0x1000", SPOILT(register_region, a.access |= 0x1000)},
              {EOPNOTSUPP, "access has IBV_ACCESS_ON_DEMAND",
               SPOILT(register_region, a.access |= IBV_ACCESS_ON_DEMAND)},
          });
    REQUIRE(reregister([](Registration& asked) { asked.access |= IBV_ACCESS_REMOTE_WRITE; }) == accepted);
    check("ibv_rereg_mr",
          {
              {EPERM, "memory was read-only",
               SPOILT(reregister<PROT_READ>, a.access |= IBV_ACCESS_REMOTE_WRITE)},
              {EINVAL, "flags is 0", SPOILT(reregister, a.flags = 0; a.access = 0)},
              {EINVAL, "flags has the bits 0x100", SPOILT(reregister, a.flags |= 0x100)},
              {EINVAL, "flags lacks IBV_REREG_MR_CHANGE_ACCESS",
               SPOILT(reregister, a.flags = IBV_REREG_MR_CHANGE_TRANSLATION)},
              {EINVAL, "addr is NULL",
               SPOILT(reregister, a.flags |= IBV_REREG_MR_CHANGE_TRANSLATION; a.addr = nullptr)},
              {EINVAL, "length is 0",
               SPOILT(reregister, a.flags |= IBV_REREG_MR_CHANGE_TRANSLATION; a.length = 0)},
              {EINVAL, "pd, which is NULL", SPOILT(reregister, a.flags |= IBV_REREG_MR_CHANGE_PD), true},
          });
    check("ibv_alloc_mw",
          {{EINVAL, "type is 3", [] { return error_of(ibv_alloc_mw(bench().pd, ibv_mw_type(3))); }}});
}

int create_ah(void (*spoil)(ibv_ah_attr&)) {
    ibv_ah_attr path = bench().attributes().ah_attr;
    spoil(path);
    return error_of(ibv_create_ah(bench().pd, &path));
}

GUEST_CASE(addresses) {
    check("ibv_create_ah",
          {
              {EINVAL, "port_num is 0, but the adapter's only port is 1", SPOILT(create_ah, a.port_num = 0)},
              {EINVAL, "port_num is 2", SPOILT(create_ah, a.port_num = 2)},
              {accepted, "dlid is 0", SPOILT(create_ah, a.dlid = 0)},
              {accepted, "sl is 16, over the limit of 15", SPOILT(create_ah, a.sl = 16)},
              {accepted, "src_path_bits is 128", SPOILT(create_ah, a.src_path_bits = 128)},
              {accepted, "static_rate is 56", SPOILT(create_ah, a.static_rate = 56)},
              {accepted, "grh.flow_label is 1048576, over", SPOILT(create_ah, a.grh.flow_label = 1 << 20)},
              {accepted, "grh.sgid_index is 200", SPOILT(create_ah, a.grh.sgid_index = 200)},
              {accepted, "grh.dgid is ::,", SPOILT(create_ah, a.grh.dgid = {})},
          });
    const ibv_gid group{{0xff, 0x12}};
    ibv_qp* qp = bench().make_qp(IBV_QPT_UD);
    check("ibv_attach_mcast",
          {
              {EINVAL, "qp_type", [&] { return ibv_attach_mcast(bench().make_qp(), &group, 0xc001); }},
              {EINVAL, "gid is fe80:", [&] { return ibv_attach_mcast(qp, &bench().gid, 0xc001); }},
              {EINVAL, "lid is 0x3,", [&] { return ibv_attach_mcast(qp, &group, 3); }},
          });
    check("ibv_detach_mcast",
          {{EINVAL, "not attached to gid ff12::", [&] { return ibv_detach_mcast(qp, &group, 0xc001); }}});
    ibv_gid gid{};
    check("ibv_query_gid", {{-1, "index is 128, over the limit of 127",
                             [&] { return ibv_query_gid(bench().context, 1, 128, &gid); }}});
}

ibv_mr* make_region_under_window() {
    Registration asked;
    asked.access |= IBV_ACCESS_MW_BIND;
    ibv_mr* region = make_region(asked);
    ibv_qp* qp = bench().make_qp();
    ibv_mw_bind binding{0, IBV_SEND_SIGNALED, {region, 0, 64, IBV_ACCESS_REMOTE_READ}};
    REQUIRE(kit::bring_up(qp, bench().attributes()) == 0);
    REQUIRE(ibv_bind_mw(qp, ibv_alloc_mw(bench().pd, IBV_MW_TYPE_1), &binding) == 0);
    guest::spin_for_ns(100'000);
    return region;
}

GUEST_CASE(objects_in_use) {
    ibv_srq* srq = bench().make_srq();
    ibv_qp* qp = bench().make_qp(IBV_QPT_UD, srq);
    check("ibv_destroy_srq",
          {{EBUSY, "SRQ 0x40 is still used by QP 0x48", [&] { return ibv_destroy_srq(srq); }}});
    check("ibv_destroy_cq",
          {{EBUSY, "CQ 0x80 is still used by QP 0x48", [] { return ibv_destroy_cq(bench().cq); }}});
    const ibv_gid group{{0xff, 0x12}};
    REQUIRE(ibv_attach_mcast(qp, &group, 0xc001) == 0);
    check("ibv_destroy_qp",
          {{EBUSY, "attached to the multicast group ff12::", [&] { return ibv_destroy_qp(qp); }}});
    ibv_mr* region = make_region_under_window();
    check("ibv_dereg_mr", {{EBUSY, "window is still bound to the region with lkey 0x10000",
                            [&] { return ibv_dereg_mr(region); }}});
    check("ibv_dealloc_pd", {{EBUSY, "used by SRQ 0x40, QP 0x48, the region with lkey 0x10000 and 2 more",
                              [] { return ibv_dealloc_pd(bench().pd); }}});
    ibv_comp_channel* channel = ibv_create_comp_channel(bench().context);
    REQUIRE(create_cq(1, channel, 0) == accepted);
    check("ibv_destroy_comp_channel",
          {{EBUSY, "still used by 1 CQ", [&] { return ibv_destroy_comp_channel(channel); }}});
    ibv_alloc_dm_attr memory{64, 0, 0};
    check("ibv_alloc_dm",
          {{EOPNOTSUPP, "does not offer", [&] { return error_of(ibv_alloc_dm(bench().context, &memory)); }}});
}

}  // namespace
}  // namespace refused
