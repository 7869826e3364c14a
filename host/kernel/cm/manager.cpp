#include "host/kernel/cm/manager.h"

#include <infiniband/verbs.h>

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/paths.h"

namespace hcasim::host::cm {
namespace {

constexpr std::size_t most_objects = 1U << 19;
constexpr std::uint32_t largest_backlog = 1024;

}  // namespace

bool Identifier::is_datagram() const {
    return qp_type == IBV_QPT_UD;
}

Manager::Manager(Network& network, KernelAdapter& adapter)
    : network(network), adapter(adapter), ports(adapter.node_index), handshake(*this) {}

Identifier& Manager::create(EventChannel& channel, std::uint16_t port_space, std::uint8_t qp_type) {
    require(!is_full(), ENOMEM);
    Identifier& identifier = identifiers_[++latest_number_];
    identifier.number = latest_number_;
    identifier.channel = &channel;
    identifier.port_space = port_space;
    identifier.qp_type = qp_type;
    return identifier;
}

void Manager::destroy(Identifier& identifier) {
    for (const std::uint32_t unseen : identifier.channel->withdraw(identifier)) {
        if (Identifier* connection = find(unseen)) {
            destroy(*connection);
        }
    }
    handshake.abandon(identifier);
    ports.release(identifier);
    for (const auto& membership : identifier.memberships) {
        members_.erase(membership.first);
    }
    identifiers_.erase(std::uint32_t{identifier.number});
}

void Manager::destroy_all_of(const EventChannel& channel) {
    for (auto entry = identifiers_.begin(); entry != identifiers_.end();) {
        const std::uint32_t number = entry->first;
        if (entry->second.channel == &channel) {
            destroy(entry->second);
        }
        entry = identifiers_.upper_bound(number);
    }
}

Identifier* Manager::find(std::uint32_t number) {
    const auto found = identifiers_.find(number);
    return found == identifiers_.end() ? nullptr : &found->second;
}

bool Manager::is_full() const {
    return identifiers_.size() + members_.size() >= most_objects;
}

void Manager::later(const Identifier& identifier, Time delay, std::function<void(Identifier&)> action) {
    adapter.cluster.schedule(adapter.cluster.now() + delay,
                             [this, number = identifier.number, action = std::move(action)] {
                                 if (Identifier* survivor = find(number)) {
                                     action(*survivor);
                                 }
                             });
}

// As for sockets, the wildcard and localhost stand for the node's own address.
int Manager::node_at(const Address& address) const {
    return address.is_wildcard() || address.is_loopback()
               ? adapter.node_index
               : network.subnet().node_at(address.ipv4().value_or(0));
}

void Manager::bind(Identifier& identifier, const Address& address) {
    require(identifier.state == IdState::idle);
    require(address.family != AF_UNSPEC, EAFNOSUPPORT);
    require(node_at(address) == adapter.node_index, EADDRNOTAVAIL);
    ports.bind(identifier, address);
    // libfabric publishes any address that leads to a device, so localhost must not, as under Linux.
    identifier.has_device = !address.is_wildcard() && !address.is_loopback();
    identifier.state = IdState::bound;
}

void Manager::listen(Identifier& identifier, std::uint32_t backlog) {
    if (identifier.state == IdState::idle) {
        bind(identifier, {AF_INET, ib::ipv4_mapped_gid(INADDR_ANY), 0});
    }
    require(identifier.state == IdState::bound);
    ports.require_exclusive(identifier);
    identifier.backlog = backlog == 0 || backlog > largest_backlog ? largest_backlog : backlog;
    identifier.state = IdState::listening;
    network.on_listening(adapter.node_index, identifier.local.port);
}

void Manager::resolve_address(Identifier& identifier, Address source, Address destination, Time timeout) {
    require(destination.family != AF_UNSPEC);
    if (identifier.state == IdState::idle) {
        source.family = source.family == AF_UNSPEC ? destination.family : source.family;
        require(source.family == destination.family);
        bind(identifier, source);
    }
    require(identifier.state == IdState::bound && identifier.local.family == destination.family);
    const ib::Gid own = ib::ipv4_mapped_gid(adapter.address);
    destination.host = destination.is_wildcard() ? own : destination.host;
    identifier.remote = destination;
    identifier.state = IdState::resolving;

    const int node = node_at(destination);
    const Time answer_time = adapter.parameters.device.address_resolution;
    if (node < 0 && !destination.is_multicast()) {
        // Nobody answers for an address of the subnet; any other is not on the adapter at all.
        constexpr std::uint32_t block = protocol::address_block_size;
        const bool is_near = destination.ipv4().value_or(0) / block == adapter.address / block;
        later(identifier, is_near ? timeout : answer_time, [is_near](Identifier& waiting) {
            waiting.state = IdState::bound;
            waiting.channel->report(waiting, Event::address_error, is_near ? -ETIMEDOUT : -ENODEV);
        });
        return;
    }
    later(identifier, answer_time, [node, own](Identifier& waiting) {
        if (waiting.local.is_wildcard()) {
            waiting.local.host = waiting.remote.is_loopback() ? waiting.remote.host : own;
        }
        waiting.remote_node = node;
        waiting.has_device = true;
        waiting.state = IdState::address_resolved;
        waiting.channel->report(waiting, Event::address_resolved);
    });
}

Time Manager::subnet_query_time() const {
    return adapter.is_ethernet() ? Time{} : adapter.parameters.device.subnet_query;
}

void Manager::resolve_route(Identifier& identifier, Time delay) {
    require(identifier.state == IdState::address_resolved);
    identifier.state = IdState::resolving;
    later(identifier, delay, [](Identifier& waiting) {
        const bool found = waiting.remote_node >= 0;
        waiting.state = found ? IdState::route_resolved : IdState::address_resolved;
        waiting.channel->report(waiting, found ? Event::route_resolved : Event::route_error,
                                found ? 0 : -EINVAL);
    });
}

// IPoIB's mapping, but that UDP's groups are kept apart from IPoIB's own. The wildcard asks for a new group.
ib::Gid Manager::group_gid(const Identifier& identifier, const Address& group) {
    constexpr std::uint64_t ipv4_prefix = 0xff12'401b'ffff'0000;
    constexpr std::uint64_t ipv6_prefix = 0xff12'601b'ffff'0000;
    constexpr std::uint64_t roce_prefix = 0xff0e'0000'0000'0000;
    constexpr std::uint64_t subnet_administrator_signature = 0xa01b;
    if (group.is_wildcard()) {
        return network.new_multicast_group();
    }
    const std::uint64_t low_half = ib::interface_id(group.host);
    if (ib::is_multicast(group.host) &&
        (adapter.is_ethernet() ||
         (ib::subnet_prefix(group.host) >> 32 & 0xffff) == subnet_administrator_signature)) {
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
    require(identifier.is_datagram() && identifier.has_device && group.family != AF_UNSPEC &&
            (identifier.state == IdState::bound || identifier.state == IdState::address_resolved));
    require(!is_full(), ENOMEM);
    const std::uint32_t membership = ++latest_number_;
    members_[membership] = identifier.number;
    identifier.memberships[membership].user_handle = user_handle;

    const ib::Gid gid = group_gid(identifier, group);
    const Location location{network.multicast_lid(gid), gid};
    later(identifier, subnet_query_time(), [this, membership, location](Identifier& joiner) {
        if (joiner.memberships.count(membership) != 0) {
            joiner.channel->report_join(joiner, membership, datagram_parameters(adapter, joiner, location));
        }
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
