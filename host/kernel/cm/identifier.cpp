#include "host/kernel/cm/identifier.h"

#include <infiniband/verbs.h>

#include <array>

#include "host/kernel/refusal.h"

namespace hcasim::host::cm {

bool Identifier::is_datagram() const {
    return qp_type == IBV_QPT_UD;
}

void Identifier::require_state(bool is_suitable, const char* needs) const {
    static constexpr std::array descriptions{"has no address yet",
                                             "is bound",
                                             "is listening",
                                             "is still resolving its address",
                                             "has resolved its address but no route",
                                             "is still resolving its route",
                                             "has resolved its route and is not connecting",
                                             "has sent a connection request",
                                             "holds a connection request",
                                             "has already accepted",
                                             "holds its peer's acceptance",
                                             "is connected",
                                             "is disconnecting",
                                             "has been disconnected by its peer",
                                             "has been disconnected",
                                             "has been disconnected",
                                             "was rejected, by its peer or by this end",
                                             "has timed out",
                                             "has finished its exchange of UD addresses",
                                             "has lost its device"};
    static_assert(descriptions.size() == static_cast<std::size_t>(IdState::removed) + 1);
    require(is_suitable, EINVAL, "the id {}; the call needs {}",
            descriptions.at(static_cast<std::size_t>(state)), needs);
}

std::string qp_type_name(std::uint32_t type) {
    switch (type) {
        case IBV_QPT_RC:
            return "RC";
        case IBV_QPT_UC:
            return "UC";
        case IBV_QPT_UD:
            return "UD";
        case IBV_QPT_XRC_SEND:
            return "XRC_SEND";
        case IBV_QPT_XRC_RECV:
            return "XRC_RECV";
        default:
            return std::to_string(type);
    }
}

}  // namespace hcasim::host::cm
