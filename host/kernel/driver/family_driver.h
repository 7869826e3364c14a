// What the kernel's driver does differently for each family: its half of the commands, and the shape of the
// queues that the driver in user space has built.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/ib_user_verbs.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hcasim/card/grants.h"
#include "hcasim/card/limits.h"
#include "hcasim/firmware.h"
#include "hcasim/parameters.h"
#include "host/memory/address_space.h"
#include "host/protocol/register_pages.h"

namespace hcasim::host {

struct Context;
struct KernelAdapter;
class UverbsCommand;

struct QpShape {
    model::Service service = model::Service::rc;
    card::SendQueueGrant send;
    card::ReceiveQueueGrant receive;  // all zero with an SRQ
    bool signals_all = false;
    bool blocks_own_multicast = false;
};

// A new QP, as its driver describes it.
struct QpPlan {
    QpShape shape;
    ibv_qp_cap asked{};
    bool has_srq = false;
    std::uint32_t send_cqe_bytes = 0;
    std::uint32_t receive_cqe_bytes = 0;

    // The family fills in these, and the queues of the shape.
    UserAddress send_ring = 0;
    UserAddress receive_ring = 0;
    UserAddress record = 0;
    std::uint32_t receive_bytes_in_cqe = 0;
    std::uint32_t response_bytes_in_cqe = 0;
    std::optional<std::uint32_t> register_index{};  // for the response
};

// Both families' requests for a CQ or an SRQ start with this, and their responses with the queue's number.
struct QueueBuffers {
    UserAddress ring;
    UserAddress record;
};

struct RoceGid {
    bool is_ipv4 = false;  // and not link-local
    bool is_over_udp = false;
};

class FamilyDriver {
public:
    struct Traits {
        std::uint32_t abi_version;
        card::FamilyLimits limits;
        std::array<protocol::PageLayout, 2> page_layouts;
        std::vector<RoceGid> roce_gids;
        std::uint64_t uar_bar;
        std::uint64_t timestamp_mask;
        bool stamps_every_cqe;
    };
    struct MappedPage {
        protocol::PageRole role;
        std::uint64_t bar_offset;
    };

    explicit FamilyDriver(Traits traits) : traits(std::move(traits)) {}
    virtual ~FamilyDriver() = default;

    // `core_bytes` is the size of the request's core part, which the driver's follows.
    virtual void answer_opening(const KernelAdapter& adapter, UverbsCommand& command,
                                const ib_uverbs_get_context_resp& core) const = 0;
    virtual void answer_query(UverbsCommand& command, const ib_uverbs_ex_query_device_resp& core) const = 0;
    virtual std::uint32_t cqe_bytes(const KernelAdapter& adapter, const UverbsCommand& command,
                                    std::size_t core_bytes) const = 0;
    virtual void check_srq(const UverbsCommand& command, std::size_t core_bytes) const = 0;
    virtual void plan_qp(Context& context, const UverbsCommand& command, std::size_t core_bytes,
                         QpPlan& plan) const = 0;
    // What a context gets at this offset of the device file.
    virtual std::optional<MappedPage> page_at(const Context& context, std::uint64_t offset) const = 0;
    virtual std::string interrupt_name(std::uint32_t eqn) const = 0;

    const Traits traits;
};

const FamilyDriver& mlx4_driver();
const FamilyDriver& mlx5_driver();

inline const FamilyDriver& driver_for(const config::Parameters& parameters) {
    return parameters.device.family == "mlx5" ? mlx5_driver() : mlx4_driver();
}

}  // namespace hcasim::host
