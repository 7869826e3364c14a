// The provider's entry points, with the names and the error conventions of the verbs that lead to them.
#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>

namespace hcasim::provider {
class UserContext;
}

namespace hcasim::provider::verbs {

UserContext* open_context(ibv_context* context) noexcept;
// Lets a simulator in the process see a context whose operations are in place.
void announce_context(ibv_context* context) noexcept;
void close_context(UserContext* context) noexcept;
int query_device_ex(ibv_context* context, const ibv_query_device_ex_input* input,
                    ibv_device_attr_ex* attributes, std::size_t size) noexcept;
int query_rt_values(ibv_context* context, ibv_values_ex* values) noexcept;
int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attributes) noexcept;

ibv_pd* alloc_pd(ibv_context* context) noexcept;
int dealloc_pd(ibv_pd* pd) noexcept;
ibv_mr* reg_mr(ibv_pd* pd, void* address, std::size_t length, std::uint64_t iova, int access) noexcept;
int rereg_mr(ibv_mr* mr, int flags, ibv_pd* pd, void* address, std::size_t length, int access) noexcept;
int dereg_mr(ibv_mr* mr) noexcept;
ibv_mw* alloc_mw(ibv_pd* pd, ibv_mw_type type) noexcept;
int bind_mw(ibv_qp* qp, ibv_mw* mw, ibv_mw_bind* binding) noexcept;
int dealloc_mw(ibv_mw* mw) noexcept;
ibv_ah* create_ah(ibv_pd* pd, ibv_ah_attr* attributes) noexcept;
int destroy_ah(ibv_ah* ah) noexcept;

ibv_cq* create_cq(ibv_context* context, int entries, ibv_comp_channel* channel, int vector) noexcept;
ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes) noexcept;
int resize_cq(ibv_cq* cq, int entries) noexcept;
int modify_cq(ibv_cq* cq, ibv_modify_cq_attr* attributes) noexcept;
int destroy_cq(ibv_cq* cq) noexcept;
int poll_cq(ibv_cq* cq, int wanted, ibv_wc* completions) noexcept;
int req_notify_cq(ibv_cq* cq, int solicited_only) noexcept;
void cq_event(ibv_cq* cq) noexcept;

ibv_srq* create_srq(ibv_pd* pd, ibv_srq_init_attr* attributes) noexcept;
ibv_srq* create_srq_ex(ibv_context* context, ibv_srq_init_attr_ex* attributes) noexcept;
int get_srq_num(ibv_srq* srq, std::uint32_t* number) noexcept;
int modify_srq(ibv_srq* srq, ibv_srq_attr* attributes, int mask) noexcept;
int query_srq(ibv_srq* srq, ibv_srq_attr* attributes) noexcept;
int destroy_srq(ibv_srq* srq) noexcept;
int post_srq_recv(ibv_srq* srq, ibv_recv_wr* requests, ibv_recv_wr** refused) noexcept;

ibv_qp* create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes) noexcept;
ibv_qp* create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attributes) noexcept;
int modify_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask) noexcept;
int query_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask, ibv_qp_init_attr* initial) noexcept;
int destroy_qp(ibv_qp* qp) noexcept;
int post_send(ibv_qp* qp, ibv_send_wr* requests, ibv_send_wr** refused) noexcept;
int post_recv(ibv_qp* qp, ibv_recv_wr* requests, ibv_recv_wr** refused) noexcept;
int attach_mcast(ibv_qp* qp, const ibv_gid* group, std::uint16_t lid) noexcept;
int detach_mcast(ibv_qp* qp, const ibv_gid* group, std::uint16_t lid) noexcept;

ibv_xrcd* open_xrcd(ibv_context* context, ibv_xrcd_init_attr* attributes) noexcept;
int close_xrcd(ibv_xrcd* xrcd) noexcept;
ibv_qp* open_qp(ibv_context* context, ibv_qp_open_attr* attributes) noexcept;

}  // namespace hcasim::provider::verbs
