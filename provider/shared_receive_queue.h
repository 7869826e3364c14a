// An SRQ's WQEs complete in any order, so its free slots form a list, which the adapter follows.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <vector>

#include "hcasim/mlx4/grants.h"
#include "provider/context.h"

namespace hcasim::provider {

class UserSrq : public ibv_srq {
public:
    // Both are null unless it is an XRC SRQ.
    struct XrcBinding {
        ibv_xrcd* domain = nullptr;
        ibv_cq* cq = nullptr;
    };

    // Sets `attributes` to what was granted.
    UserSrq(ibv_pd* domain, ibv_srq_attr& attributes, const XrcBinding& xrc);

    std::uint32_t number() const { return srqn_; }
    const XrcBinding& xrc() const { return xrc_; }

    int post(ibv_recv_wr* requests, ibv_recv_wr** refused);
    // Frees a slot, and returns the id of the request that was in it.
    std::uint64_t retire(std::uint32_t slot);

private:
    mlx4::SrqLinkSegment& link(std::uint32_t slot) const;
    std::uint8_t* scatter_list(std::uint32_t slot) const;
    void link_all_slots();

    XrcBinding xrc_;
    std::uint32_t srqn_ = 0;
    mlx4::ReceiveQueueGrant shape_;
    Mapping ring_;
    DoorbellRecord record_;
    std::vector<std::uint64_t> request_ids_;
    SpinLock lock_;
    std::uint32_t first_free_ = 0;
    std::uint32_t last_free_;  // never posted to: the adapter must find a link in each WQE that it takes
    std::uint32_t posted_ = 0;
};

}  // namespace hcasim::provider
