#include "host/kernel/identity.h"

#include <fmt/core.h>
#include <infiniband/verbs.h>
#include <net/if_arp.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <stdexcept>

#include "hcasim/card/limits.h"
#include "hcasim/ib/gid.h"
#include "host/kernel/driver/adapter.h"
#include "model/config/text.h"

namespace hcasim::host {
namespace {

// Names become file names and words of /etc/hosts.
void require_plain_name(const std::string& key, const std::string& name) {
    constexpr std::size_t longest = 60;
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || letter == '-' || letter == '_' || letter == '.';
    };
    if (name.empty() || name.size() > longest || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
        !std::all_of(name.begin(), name.end(), is_plain)) {
        throw std::invalid_argument(key + ": '" + name +
                                    "' must be a letter and then up to 59 letters, digits, '-', '_' or '.'");
    }
}

// The model's switch forwards by LID, which on Ethernet stands for the MAC address.
std::uint16_t find_neighbour(const config::Parameters& parameters, const Subnet& subnet, const ib::Gid& gid) {
    constexpr std::uint16_t any_multicast_lid = 0xc000;
    if (ib::is_multicast(gid)) {
        return any_multicast_lid;
    }
    if (!ib::is_ipv4_mapped(gid)) {
        return model::lid_in_guid(ib::interface_id(gid));
    }
    const int node = subnet.node_at(static_cast<std::uint32_t>(ib::interface_id(gid)));
    return node < 0 ? 0 : model::lid_of(parameters, node, 0);
}

}  // namespace

std::string host_name(const config::Parameters& parameters, int node) {
    const config::Names names = config::split(parameters.host.names, ',');
    const auto name_at = [&](std::size_t index) {
        return index < names.size() ? std::string(config::trim(names[index]))
                                    : "node" + std::to_string(index);
    };
    std::string name = name_at(node);
    require_plain_name("host.names", name);
    for (std::size_t other = 0; other < std::min<std::size_t>(node, names.size()); ++other) {
        if (config::lowercase(name_at(other)) == config::lowercase(name)) {
            throw std::invalid_argument("host.names: two nodes would be called '" + name + "'");
        }
    }
    return name;
}

std::string device_name(const config::Parameters& parameters, int adapter) {
    constexpr std::size_t most_digits = 3;
    const std::string& first = parameters.device.name;
    require_plain_name("device.name", first);
    if (adapter == 0) {
        return first;
    }
    const std::size_t digits = std::min(first.size() - 1 - first.find_last_not_of("0123456789"), most_digits);
    const std::size_t stem = first.size() - digits;
    return first.substr(0, stem) +
           std::to_string((digits == 0 ? 0 : std::stoi(first.substr(stem))) + adapter);
}

std::string firmware_text(const KernelAdapter& adapter) {
    const FirmwareVersion& version = adapter.firmware_version;
    return fmt::format("{}.{}.{}", version.major, version.minor, version.patch);
}

std::uint32_t port_capabilities_of(const KernelAdapter& adapter) {
    return adapter.is_ethernet() ? IBV_PORT_CM_SUP | IBV_PORT_IP_BASED_GIDS : port_capabilities;
}

std::uint32_t pkey_count_of(const KernelAdapter& adapter) {
    return adapter.is_ethernet() ? 1 : card::limits::pkey_table_length;
}

void join_subnet(KernelAdapter& adapter, const Subnet& subnet) {
    adapter.address = adapter.index == 0 ? subnet.address_of(adapter.node_index) : 0;
    if (!adapter.is_ethernet()) {
        return;
    }
    const ib::Gid link_local = adapter.gids.front();
    adapter.gids.clear();
    std::vector<bool> is_over_udp;
    for (const RoceGid& gid : adapter.driver.traits.roce_gids) {
        if (!gid.is_ipv4 || adapter.address != 0) {
            adapter.gids.push_back(gid.is_ipv4 ? ib::ipv4_mapped_gid(adapter.address) : link_local);
            is_over_udp.push_back(gid.is_over_udp);
        }
    }
    const auto lid_of = [&parameters = adapter.parameters, subnet](const ib::Gid& gid) {
        return find_neighbour(parameters, subnet, gid);
    };
    adapter.firmware.set_port({adapter.gids, lid_of, is_over_udp});
}

protocol::Interface interface_of(const KernelAdapter& adapter) {
    const ib::Gid& gid = adapter.gids.front();
    protocol::Interface interface;
    if (adapter.is_ethernet()) {
        constexpr std::uint32_t standard_frame = 1500;
        constexpr std::uint32_t jumbo_frame = 9000;
        interface.name = {"eth0"};
        interface.type = ARPHRD_ETHER;
        interface.mtu = adapter.parameters.link.mtu < standard_frame ? standard_frame : jumbo_frame;
        interface.hardware_address = {gid[8], gid[9], gid[10], gid[13], gid[14], gid[15]};
        interface.hardware_address_size = 6;
    } else {
        // A byte of flags, IPoIB's QPN, and the GID.
        constexpr std::uint32_t ipoib_header_bytes = 4;
        interface.name = {"ib0"};
        interface.type = ARPHRD_INFINIBAND;
        interface.mtu = std::min<std::uint32_t>(adapter.parameters.link.mtu, 2048) - ipoib_header_bytes;
        interface.hardware_address = {0x80, 0, 0, 0x40};
        std::copy(gid.begin(), gid.end(), interface.hardware_address.begin() + 4);
        interface.hardware_address_size = interface.hardware_address.size();
    }
    return interface;
}

}  // namespace hcasim::host
