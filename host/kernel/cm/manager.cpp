#include "host/kernel/cm/manager.h"

#include <algorithm>

#include "hcasim/incident.h"
#include "host/kernel/cm/channel.h"
#include "host/kernel/cm/paths.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

constexpr std::size_t most_objects = 1U << 19;
constexpr std::uint32_t largest_backlog = 1024;
constexpr std::uint64_t link_local_prefix = 0xfe80 >> 6;

}  // namespace

Manager::Manager(Network& network, KernelAdapter& adapter)
    : network(network), adapter(adapter), ports(adapter.node_index), handshake(*this) {
    adapter.interrupts.on_adapter_failure = [this] { remove_device(); };
}

Identifier& Manager::create(EventChannel& channel, std::uint16_t port_space, std::uint8_t qp_type) {
    require_room();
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

void Manager::require_room() const {
    require(!is_full(), ENOMEM, "the node has its limit of {} ids and memberships", most_objects);
}

bool Manager::has_listener_on(const EventChannel& channel) const {
    return std::any_of(identifiers_.begin(), identifiers_.end(), [&](const auto& entry) {
        return entry.second.channel == &channel && entry.second.state == IdState::listening;
    });
}

void Manager::later(const Identifier& identifier, Time delay, std::function<void(Identifier&)> action) {
    adapter.cluster.schedule(adapter.cluster.now() + delay,
                             [this, number = identifier.number, action = std::move(action)] {
                                 Identifier* survivor = find(number);
                                 if (survivor != nullptr && survivor->state != IdState::removed) {
                                     action(*survivor);
                                 }
                             });
}

void Manager::report_setback(const char* cause, std::string what) const {
    if (IncidentSink* sink = adapter.cluster.incidents()) {
        sink->report(incident::Setback{adapter.lid, cause, std::move(what)});
    }
}

// mlx4 unregisters an adapter that has failed. A listener at the wildcard belongs to no device, and hears
// nothing.
void Manager::remove_device() {
    for (auto& [number, identifier] : identifiers_) {
        if (identifier.has_device) {
            handshake.close(identifier, IdState::removed);
            ports.release(identifier);
            identifier.channel->report(identifier, Event::device_removal);
            report_setback(
                "cm-device-removed",
                fmt::format("{} has failed, so its ids get RDMA_CM_EVENT_DEVICE_REMOVAL", adapter.name()));
        }
    }
}

// As for sockets, the wildcard and localhost stand for the node's own address.
int Manager::node_at(const Address& address) const {
    if (address.is_any()) {
        return adapter.node_index;
    }
    return address.family == AF_IB ? network.node_with_gid(address.host)
                                   : network.subnet().node_at(address.ipv4().value_or(0));
}

Time Manager::lookup_time() const {
    return adapter.is_ethernet() ? adapter.parameters.device.cm_worker
                                 : adapter.parameters.device.subnet_query;
}

void Manager::bind(Identifier& identifier, const Address& address) {
    identifier.require_state(identifier.state == IdState::idle, "one without an address");
    require(address.family != AF_INET6 || ib::subnet_prefix(address.host) >> 54 != link_local_prefix ||
                address.scope != 0,
            EINVAL, "sin6_scope_id is 0, and {} is link-local", address.host_text());
    // libfabric publishes any address that leads to a device, so localhost must not, as under Linux.
    const bool names_device = !address.is_any();
    if (names_device) {
        const bool is_gid = address.family == AF_IB;
        const int error = is_gid ? ENODEV : EADDRNOTAVAIL;
        require(!adapter.port().adapter_failed, error, "{} has failed", adapter.name());
        require(node_at(address) == adapter.node_index, error,
                "the address {} is not that of {}, which is {}", address.host_text(), adapter.name(),
                own_address(adapter, is_gid ? AF_IB : AF_INET).host_text());
    }
    ports.bind(identifier, address);
    identifier.remote.family = address.family;
    identifier.has_device = names_device;
    identifier.state = IdState::bound;
}

void Manager::listen(Identifier& identifier, std::uint32_t backlog) {
    if (identifier.state == IdState::idle) {
        bind(identifier, {AF_INET, ib::ipv4_mapped_gid(INADDR_ANY), 0});
    }
    identifier.require_state(identifier.state == IdState::bound, "one that is at most bound");
    ports.claim_alone(identifier);
    if (backlog > largest_backlog) {
        report_setback("overflow", fmt::format("rdma_listen cut backlog from {} to its limit of {}",
                                               static_cast<int>(backlog), largest_backlog));
    }
    identifier.backlog = backlog == 0 ? largest_backlog : std::min(backlog, largest_backlog);
    identifier.state = IdState::listening;
    network.on_listening(adapter.node_index, identifier.local.port);
}

}  // namespace hcasim::host::cm
