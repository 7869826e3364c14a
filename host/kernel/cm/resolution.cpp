// How the manager finds the node that has an address, and the path to it.
#include <algorithm>
#include <cstring>

#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/manager.h"
#include "host/kernel/cm/paths.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

// OpenSM's default, and Linux's for RoCE.
constexpr std::uint8_t usual_packet_lifetime = 18;
constexpr Time arp_interval = std::chrono::seconds(1);

void require_way_to_gid(const KernelAdapter& adapter, const Address& destination) {
    constexpr std::uint16_t partition_bits = 0x7fff;
    const std::uint16_t partition = destination.pkey & partition_bits;
    require(partition == partition_bits || partition == 0, ENODEV,
            "sib_pkey is {:#x}, and the port has only {:#x}", destination.pkey, default_pkey);
    const auto shares_subnet = [&](const ib::Gid& gid) {
        return ib::subnet_prefix(gid) == ib::subnet_prefix(destination.host);
    };
    require(std::any_of(adapter.gids.begin(), adapter.gids.end(), shares_subnet), ENODEV,
            "sib_addr is {}, which is outside the subnet of {}", destination.host_text(), adapter.name());
}

void take_path(Identifier& identifier, const PathTerms& path) {
    identifier.path = path;
    identifier.state = IdState::route_resolved;
    identifier.channel->report(identifier, Event::route_resolved);
}

}  // namespace

void Manager::resolve_address(Identifier& identifier, Address source, Address destination, Time timeout) {
    if (identifier.state == IdState::idle) {
        if (source.family == AF_UNSPEC) {
            source.family = destination.family;
            source.service_mask = destination.family == AF_IB ? 0 : UINT64_MAX;
        }
        bind(identifier, source);
    }
    identifier.require_state(identifier.state == IdState::bound, "one that is at most bound");
    require(identifier.local.family == destination.family, EINVAL,
            "dst_addr has the family {}, and the source has {}", family_name(destination.family),
            family_name(identifier.local.family));
    require(!adapter.port().adapter_failed, ENODEV, "{} has failed", adapter.name());
    const bool is_gid = destination.family == AF_IB;
    if (!is_gid) {
        destination.port_space = identifier.port_space;
    } else if (!identifier.has_device && !destination.is_any()) {
        require_way_to_gid(adapter, destination);
    }
    identifier.remote = destination;
    identifier.state = IdState::resolving_address;

    constexpr std::uint32_t block = protocol::address_block_size;
    const int node = node_at(destination);
    const Time answer_time = adapter.parameters.device.address_resolution;
    if (is_gid || node == adapter.node_index || destination.is_multicast()) {
        later(identifier, is_gid ? Time{} : answer_time,
              [this, node](Identifier& waiting) { settle_address(waiting, node); });
    } else if (destination.ipv4().value_or(0) / block == adapter.address / block) {
        ask_neighbour(identifier, node, timeout);
    } else {
        fail_address(identifier, answer_time, ENODEV,
                     fmt::format("that is outside the subnet of {}, whose address is {}", adapter.name(),
                                 own_address(adapter, AF_INET).host_text()));
    }
}

void Manager::ask_neighbour(Identifier& identifier, int node, Time time_left) {
    const int cut_off = !adapter.port().active ? adapter.node_index : node;
    if (node >= 0 && network.is_up(cut_off)) {
        later(identifier, adapter.parameters.device.address_resolution,
              [this, node](Identifier& waiting) { settle_address(waiting, node); });
    } else if (node >= 0 && time_left > arp_interval) {
        later(identifier, arp_interval, [this, node, time_left](Identifier& waiting) {
            ask_neighbour(waiting, node, time_left - arp_interval);
        });
    } else {
        fail_address(
            identifier, time_left, ETIMEDOUT,
            node < 0 ? "no node has that address" : fmt::format("the port of node {} is down", cut_off));
    }
}

void Manager::settle_address(Identifier& identifier, int node) {
    Address& local = identifier.local;
    if (adapter.port().adapter_failed) {
        fail_address(identifier, Time{}, ENODEV, adapter.name() + " has failed");
        return;
    }
    if (!identifier.has_device && identifier.remote.is_any()) {
        local.host = local.family == AF_INET ? ib::ipv4_mapped_gid(INADDR_LOOPBACK) : ib::make_gid(0, 1);
    } else if (local.is_wildcard() || local.family == AF_IB) {
        local.host = own_address(adapter, local.family).host;
    }
    identifier.remote_node = node;
    identifier.has_device = true;
    identifier.state = IdState::address_resolved;
    identifier.channel->report(identifier, Event::address_resolved);
}

void Manager::fail_address(Identifier& identifier, Time delay, int error, std::string why) {
    later(identifier, delay, [this, error, why = std::move(why)](Identifier& waiting) {
        waiting.state = IdState::bound;
        waiting.channel->report(waiting, Event::address_error, -error);
        report_setback("cm-address",
                       fmt::format("resolving {} ended in RDMA_CM_EVENT_ADDR_ERROR with -{}: {}",
                                   waiting.remote.host_text(), strerrorname_np(error), why));
    });
}

void Manager::resolve_route(Identifier& identifier, Time timeout) {
    require(timeout != Time{}, EINVAL, "timeout_ms is 0, and must be at least 1");
    identifier.require_state(identifier.state == IdState::address_resolved,
                             "one that has just had RDMA_CM_EVENT_ADDR_RESOLVED");
    identifier.state = IdState::resolving_route;

    const int node = identifier.remote_node;
    const Time delay = lookup_time();
    const bool asks = !adapter.is_ethernet();
    if (asks && !adapter.port().active) {
        fail_route(identifier, timeout, ETIMEDOUT, "the port is down");
    } else if (asks && delay > timeout) {
        fail_route(identifier, timeout, ETIMEDOUT, "timeout_ms is less than device.subnet_query");
    } else if (node < 0) {
        fail_route(identifier, delay, EINVAL, "that is not the address of a node's first adapter");
    } else if (asks && !network.is_up(node)) {
        fail_route(identifier, delay, EINVAL, fmt::format("the port of node {} is down", node));
    } else {
        PathTerms path{mtu_code(adapter.port().mtu), usual_packet_lifetime};
        // Without a subnet administrator the program's options make the path, which both ends then use.
        if (!asks) {
            const int chosen = std::min<int>(identifier.ack_timeout.value_or(0), longest_wait_code);
            path.packet_lifetime = chosen != 0 ? chosen - 1 : usual_packet_lifetime;
            path.traffic_class = identifier.type_of_service;
        }
        later(identifier, delay, [path](Identifier& waiting) { take_path(waiting, path); });
    }
}

void Manager::set_route(Identifier& identifier, const PathTerms& path, std::uint16_t destination_lid) {
    identifier.require_state(identifier.state == IdState::address_resolved,
                             "one that has just had RDMA_CM_EVENT_ADDR_RESOLVED");
    if (!adapter.is_ethernet()) {
        identifier.remote_node = network.node_with_lid(destination_lid);
    }
    take_path(identifier, path);
}

void Manager::fail_route(Identifier& identifier, Time delay, int error, std::string why) {
    later(identifier, delay, [this, error, why = std::move(why)](Identifier& waiting) {
        waiting.state = IdState::address_resolved;
        waiting.channel->report(waiting, Event::route_error, -error);
        report_setback("cm-route",
                       fmt::format("finding a route to {} ended in RDMA_CM_EVENT_ROUTE_ERROR with -{}: {}",
                                   waiting.remote.host_text(), strerrorname_np(error), why));
    });
}

}  // namespace hcasim::host::cm
