// Creates QPs of any type and takes them through their states. It is plain verbs, so it serves the programs
// that run inside hcasim as well as the tests of the provider.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>

namespace kit {

inline constexpr std::uint32_t qkey = 0x11111111;
inline constexpr int remote_access =
    IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
inline constexpr int all_access = IBV_ACCESS_LOCAL_WRITE | remote_access;

// Both of its queues complete on `cq`.
ibv_qp* create_qp(ibv_pd* pd, ibv_cq* cq, ibv_qp_type type, const ibv_qp_cap& capabilities,
                  ibv_srq* srq = nullptr);

// All that the way to RTS takes, for any type of QP. A test changes what it is about.
ibv_qp_attr attributes_towards(std::uint16_t lid, std::uint32_t qpn);
// The attributes that the step into `state` requires, on the way from RESET to RTS.
int required_mask(ibv_qp_type type, ibv_qp_state state);

// Both return 0 or an error number. The first takes each step from the QP's present state up to `goal`.
[[nodiscard]] int bring_up(ibv_qp* qp, ibv_qp_attr attributes, ibv_qp_state goal = IBV_QPS_RTS);
int move_to(ibv_qp* qp, ibv_qp_state state);

}  // namespace kit
