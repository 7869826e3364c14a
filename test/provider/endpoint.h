// One end of a connection, as a verbs program would set it up. The machine releases it all in the end.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <vector>

#include "test/kit/queue_pair.h"
#include "test/provider/machine.h"

namespace hcasim::test {

class Endpoint {
public:
    Endpoint(Machine& machine, int adapter);

    ibv_qp* create_qp(ibv_qp_type type, ibv_qp_cap& capabilities, ibv_srq* srq = nullptr,
                      bool signal_all = false) const;
    ibv_qp* create_qp(ibv_qp_type type = IBV_QPT_RC, ibv_srq* srq = nullptr) const;
    ibv_sge entry(std::size_t offset, std::uint32_t length) const {
        return {buffer.address() + offset, length, mr->lkey};
    }

    // These also tell the kernel what the driver did, as the preload would.
    int post(ibv_qp* qp, ibv_send_wr request);
    int send(ibv_qp* qp, std::uint64_t id, std::uint32_t length = 8);
    int receive(ibv_qp* qp, std::uint64_t id, Time delay = {});
    void arm();
    // Lets some time pass first.
    std::vector<ibv_wc> poll();
    std::vector<std::uint64_t> poll_ids();

    Machine& machine;
    Pages buffer{1 << 16};
    ibv_context* context;
    ibv_pd* pd = ibv_alloc_pd(context);
    ibv_mr* mr = ibv_reg_mr(pd, buffer.data(), 1 << 16, kit::all_access);
    ibv_comp_channel* channel = ibv_create_comp_channel(context);
    ibv_cq* cq = ibv_create_cq(context, 63, nullptr, channel, 0);
    int blueflame_writes = 0;
};

std::uint16_t lid_of(ibv_context* context);
// Takes `qp` from RESET to RTS.
void connect_to(ibv_qp* qp, const ibv_qp* peer);

// Runs with our provider and with the stock one, which must behave alike.
class EitherDriver : public testing::TestWithParam<Driver> {
protected:
    void connect(ibv_qp_type type = IBV_QPT_RC, ibv_srq* srq = nullptr) {
        local_qp = local.create_qp(type);
        remote_qp = remote.create_qp(type, srq);
        connect_to(local_qp, remote_qp);
        connect_to(remote_qp, local_qp);
    }

    Machine machine{{GetParam(), GetParam()}};
    Endpoint local{machine, 0};
    Endpoint remote{machine, 1};
    ibv_qp* local_qp = nullptr;
    ibv_qp* remote_qp = nullptr;
};

}  // namespace hcasim::test
