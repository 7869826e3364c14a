// Takes "QPS,MESSAGES", and writes that many messages in turn on QPs that are each connected to themselves.
#include <array>
#include <vector>

#include "test/kit/endpoint.h"

using namespace guest;

GUEST_CASE(many_queue_pairs) {
    constexpr std::size_t depth = 128;
    const std::size_t messages = std::stoul(argument.substr(argument.find(',') + 1));
    Endpoint end;
    ibv_qp* const own = end.qp;
    std::vector<ibv_qp*> qps(std::stoul(argument));
    for (ibv_qp*& qp : qps) {
        qp = end.qp = end.make_qp(qps.size() < depth ? depth : 1, 1);
        end.connect(end.address());
    }
    std::size_t completed = 0;
    for (std::size_t posted = 0; completed < messages;) {
        for (; posted < messages && posted - completed < depth; ++posted) {
            end.qp = qps[posted % qps.size()];
            end.post(IBV_WR_RDMA_WRITE, 0, 64);
        }
        for (const std::size_t goal = std::min(completed + depth / 2, messages); completed < goal;
             ++completed) {
            end.await_success();
        }
    }
    report("completed", static_cast<std::int64_t>(completed));
    for (ibv_qp* qp : qps) {
        REQUIRE(ibv_destroy_qp(qp) == 0);
    }
    end.qp = own;
}
