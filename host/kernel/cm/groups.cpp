// The manager's multicast groups.
#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/manager.h"
#include "host/kernel/cm/paths.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {

// IPoIB's mapping, but that UDP's groups are kept apart from IPoIB's own. The wildcard asks for a new group.
ib::Gid Manager::group_gid(const Identifier& identifier, const Address& group) {
    constexpr std::uint64_t ipv4_prefix = 0xff12'401b'ffff'0000;
    constexpr std::uint64_t ipv6_prefix = 0xff12'601b'ffff'0000;
    constexpr std::uint64_t roce_prefix = 0xff0e'0000'0000'0000;
    constexpr std::uint64_t subnet_administrator_signature = 0xa01b;
    if (group.is_any()) {
        return network.new_multicast_group();
    }
    const std::uint64_t low_half = ib::interface_id(group.host);
    const bool is_gid = group.family == AF_IB || (group.family == AF_INET6 && adapter.is_ethernet()) ||
                        (group.is_multicast() &&
                         (ib::subnet_prefix(group.host) >> 32 & 0xffff) == subnet_administrator_signature);
    if (is_gid) {
        return group.host;
    }
    if (adapter.is_ethernet()) {
        return ib::make_gid(roce_prefix, low_half);
    }
    const std::uint64_t signature = identifier.port_space == RDMA_PS_UDP ? 1 : 0;
    return group.ipv4() ? ib::make_gid(ipv4_prefix | signature, low_half & 0x0fffffff)
                        : ib::make_gid(ipv6_prefix | signature, low_half);
}

std::uint32_t Manager::join(Identifier& identifier, const Address& group, std::uint64_t user_handle) {
    identifier.require_state(
        identifier.state == IdState::bound || identifier.state == IdState::address_resolved,
        "one that is bound or has resolved its address");
    require(identifier.is_datagram(), EINVAL, "the id's qp_type is {}, and only UD can join a group",
            qp_type_name(identifier.qp_type));
    require(!adapter.is_ethernet() || !group.is_any(), EINVAL,
            "addr is {}, and Ethernet has no subnet administrator to choose a group", group.host_text());
    require_room();
    const std::uint32_t membership = ++latest_number_;
    members_[membership] = identifier.number;
    identifier.memberships[membership].user_handle = user_handle;

    const ib::Gid gid = group_gid(identifier, group);
    const bool is_cut_off = !adapter.is_ethernet() && !adapter.port().active;
    // Linux's time-out for a join.
    const Time delay = is_cut_off ? std::chrono::seconds(3) : lookup_time();
    later(identifier, delay,
          [this, membership, gid, is_cut_off, name = group.host_text()](Identifier& joiner) {
              if (joiner.memberships.count(membership) == 0) {
                  return;
              }
              if (!is_cut_off && ib::is_multicast(gid)) {
                  joiner.channel->report_join(
                      joiner, membership, 0,
                      datagram_parameters(adapter, joiner, {network.multicast_lid(gid), gid}));
                  return;
              }
              joiner.channel->report_join(joiner, membership, is_cut_off ? -ETIMEDOUT : -EINVAL, {});
              report_setback("cm-multicast",
                             fmt::format("joining {} ended in RDMA_CM_EVENT_MULTICAST_ERROR: {}", name,
                                         is_cut_off ? "the port is down" : "addr is not a multicast GID"));
          });
    return membership;
}

Identifier* Manager::member(std::uint32_t membership) {
    const auto found = members_.find(membership);
    return found == members_.end() ? nullptr : find(found->second);
}

void Manager::leave(Identifier& identifier, std::uint32_t membership) {
    identifier.channel->withdraw_join(membership);
    identifier.memberships.erase(membership);
    members_.erase(membership);
}

}  // namespace hcasim::host::cm
