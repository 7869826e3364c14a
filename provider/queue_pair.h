#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "provider/context.h"
#include "provider/private_abi.h"
#include "provider/request_builder.h"
#include "provider/work_queue.h"

namespace hcasim::provider {

struct UserQp : abi::Qp {
    // Allocates the rings. The kernel does not know of the QP yet.
    UserQp(ibv_context* device, const ibv_qp_init_attr_ex& attributes);

    // Why the request cannot be posted, whatever room there is, or 0.
    int reason_to_refuse(const ibv_send_wr& request) const;

    ibv_qp_cap capabilities() const {
        return {sends.max_wr, receives.max_wr, sends.max_sge, receives.max_sge, max_inline};
    }

    UserContext& driver;
    Mapping buffer;
    UserRing sends;                           // empty for an XRC target
    UserRing receives;                        // empty with an SRQ, and for both ends of XRC
    std::optional<DoorbellRecord> record;     // likewise
    std::unique_ptr<RequestBuilder> builder;  // only with ibv_wr_*
    std::uint32_t max_inline = 0;
    bool signals_all = false;
};

}  // namespace hcasim::provider
