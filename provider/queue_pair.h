#pragma once

#include <cstdint>
#include <optional>

#include "provider/context.h"
#include "provider/private_abi.h"
#include "provider/work_queue.h"

namespace hcasim::provider {

struct QueuePair : abi::Qp {
    // Allocates the rings. The kernel does not know of the QP yet.
    QueuePair(ibv_pd* domain, const ibv_qp_init_attr& attributes);

    ibv_qp_cap capabilities() const {
        return {sends.max_wr, receives.max_wr, sends.max_sge, receives.max_sge, max_inline};
    }

    Context& driver;
    Mapping buffer;
    WorkQueue sends;
    WorkQueue receives;                    // empty with an SRQ
    std::optional<DoorbellRecord> record;  // likewise
    std::uint32_t max_inline = 0;
    bool signals_all = false;
};

}  // namespace hcasim::provider
