// What the labs in which you write the program give you to start from.
#pragma once

#include <infiniband/verbs.h>

#include <cstddef>
#include <cstdint>

// One end of a reliable connection. Each end has as much zeroed, registered memory, which the other may read
// and write. The QP's two queues share one CQ, qp->send_cq.
struct Link {
    ibv_qp* qp;
    std::uint8_t* memory;
    std::size_t size;
    std::uint32_t lkey;
    std::uint64_t remote_address;
    std::uint32_t rkey;
};
