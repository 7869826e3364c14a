#include "host/kernel/sysfs/sysfs.h"

#include <fmt/core.h>
#include <net/if_arp.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_cm.h>

#include <array>
#include <string>
#include <vector>

#include "hcasim/card/limits.h"
#include "hcasim/ib/gid.h"
#include "host/kernel/driver/adapter.h"
#include "host/kernel/kernel.h"
#include "host/kernel/sysfs/directory.h"
#include "host/kernel/sysfs/pci_function.h"

namespace hcasim::host {
namespace {

std::string guid_text(std::uint64_t guid) {
    return fmt::format("{:04x}:{:04x}:{:04x}:{:04x}", guid >> 48, guid >> 32 & 0xffff, guid >> 16 & 0xffff,
                       guid & 0xffff);
}

// Such as "40 Gb/sec (4X QDR)". Both codes are a bit, whose place picks from a list.
std::string rate_text(const model::PortInfo& port) {
    struct Speed {
        const char* name;
        double gigabits;
    };
    constexpr std::array<Speed, 7> speeds{
        {{"SDR", 2.5}, {"DDR", 5}, {"QDR", 10}, {"FDR10", 10}, {"FDR", 14}, {"EDR", 25}, {"HDR", 50}}};
    constexpr std::array<int, 5> widths{1, 4, 8, 12, 2};
    const Speed speed = speeds.at(card::ceil_log2(port.active_speed));
    const int lanes = widths.at(card::ceil_log2(port.active_width));
    return fmt::format("{:g} Gb/sec ({}X {})", speed.gigabits * lanes, lanes, speed.name);
}

void write_gids(const SysfsDirectory& port, const KernelAdapter& adapter) {
    constexpr std::uint32_t length = card::limits::gid_table_length;
    std::vector<model::Gid> gids = adapter.gids;
    gids.push_back(adapter.is_ethernet() ? model::Gid{} : ib::link_local_gid(0));
    std::vector<std::string> texts;
    texts.reserve(gids.size());
    for (const model::Gid& gid : gids) {
        texts.push_back(guid_text(ib::subnet_prefix(gid)) + ":" + guid_text(ib::interface_id(gid)));
    }
    (port / "gids").table(length, texts);
    if (adapter.is_ethernet()) {
        std::vector<std::string> types;
        for (const RoceGid& gid : adapter.driver.traits.roce_gids) {
            types.emplace_back(gid.is_over_udp ? "RoCE v2" : "IB/RoCE v1");
        }
        types.emplace_back("IB/RoCE v1");
        (port / "gid_attrs/types").table(length, types);
        const SysfsDirectory interfaces = port / "gid_attrs/ndevs";
        if (adapter.address != 0) {
            interfaces.table(adapter.gids.size(), {interface_of(adapter).name.data()});
        }
    }
}

void write_port(const SysfsDirectory& directory, const KernelAdapter& adapter) {
    const model::PortInfo port = adapter.port();
    directory.attribute("lid", fmt::format("{:#x}", port.lid));
    directory.attribute("lid_mask_count", "0");
    directory.attribute("sm_lid", fmt::format("{:#x}", port.sm_lid));
    directory.attribute("sm_sl", "0");
    directory.attribute("state", port.active ? "4: ACTIVE" : "1: DOWN");
    directory.attribute("phys_state", port.active ? "5: LinkUp" : "2: Polling");
    directory.attribute("rate", rate_text(port));
    directory.attribute("cap_mask", fmt::format("{:#010x}", port_capabilities_of(adapter)));
    directory.attribute("link_layer", adapter.is_ethernet() ? "Ethernet" : "InfiniBand");
    write_gids(directory, adapter);
    (directory / "pkeys").table(pkey_count_of(adapter), {"0xffff", "0x0000"});
}

void write_ib_device(const SysfsDirectory& device, const KernelAdapter& adapter) {
    const model::PortInfo port = adapter.firmware.query_port();
    device.attribute("node_type", "1: CA");
    device.attribute("node_guid", guid_text(port.node_guid));
    device.attribute("sys_image_guid", guid_text(port.node_guid));
    device.attribute("node_desc", host_name(adapter.parameters, adapter.node_index) + " " + adapter.name());
    device.attribute("fw_ver", firmware_text(adapter));
    device.attribute("hw_rev", fmt::format("{:x}", adapter.hardware_revision()));
    device.attribute("hca_type", fmt::format("MT{}", adapter.parameters.device.part_id));
    device.attribute("board_id", "HCASIM_SIMULATED");
    write_port(device / "ports" / std::to_string(only_port), adapter);
}

// Makes the directory of one of a class's devices, which belongs to the PCI function.
SysfsDirectory add_to_class(const SysfsDirectory& sys, const SysfsDirectory& function,
                            const std::string& kind, const std::string& name, const std::string& events) {
    SysfsDirectory device = function / kind / name;
    const SysfsDirectory members = sys / "class" / kind;
    members.link(name, device);
    device.link("subsystem", members);
    device.link("device", function);
    device.attribute("uevent", events);
    return device;
}

void write_interface(const SysfsDirectory& directory, const protocol::Interface& interface, int index) {
    std::string address;
    for (std::size_t byte = 0; byte < interface.hardware_address_size; ++byte) {
        address += fmt::format("{}{:02x}", byte == 0 ? "" : ":", interface.hardware_address.at(byte));
    }
    directory.attribute("address", address);
    directory.attribute("addr_len", std::to_string(interface.hardware_address_size));
    directory.attribute("type", std::to_string(interface.type));
    directory.attribute("mtu", std::to_string(interface.mtu));
    directory.attribute("ifindex", std::to_string(index));
    directory.attribute("operstate", "up");
    directory.attribute("carrier", "1");
    directory.attribute("dev_id", "0x0");
    directory.attribute("dev_port", "0");
}

void write_interfaces(const SysfsDirectory& sys, const SysfsDirectory& function,
                      const KernelAdapter& adapter) {
    const SysfsDirectory loopback = sys / "devices/virtual/net/lo";
    write_interface(loopback, {{"lo"}, ARPHRD_LOOPBACK, 65536, {}, 6}, 1);
    (sys / "class/net").link("lo", loopback);

    const protocol::Interface interface = interface_of(adapter);
    const std::string name = interface.name.data();
    const std::string events = fmt::format("INTERFACE={}\nIFINDEX={}", name, protocol::Interface::index);
    write_interface(add_to_class(sys, function, "net", name, events), interface, protocol::Interface::index);
}

}  // namespace

void write_sysfs(const KernelAdapter& adapter, const std::filesystem::path& root) {
    const SysfsDirectory sys(root / "sys");
    const SysfsDirectory function = write_pci_function(sys, adapter);
    if (adapter.address != 0) {
        write_interfaces(sys, function, adapter);
        const SysfsDirectory manager = sys / "class/misc/rdma_cm";
        manager.attribute("abi_version", std::to_string(RDMA_USER_CM_ABI_VERSION));
        manager.attribute("dev", fmt::format("{}:{}", device_major, device_minor));
        SysfsDirectory(root / "dev/infiniband").file("rdma_cm", "");
    }

    write_ib_device(add_to_class(sys, function, "infiniband", adapter.name(), "NAME=" + adapter.name()),
                    adapter);

    const SysfsDirectory verbs =
        add_to_class(sys, function, "infiniband_verbs", adapter.device_file_name(),
                     fmt::format("MAJOR={}\nMINOR={}\nDEVNAME=infiniband/{}", device_major, device_minor,
                                 adapter.device_file_name()));
    verbs.attribute("ibdev", adapter.name());
    verbs.attribute("dev", fmt::format("{}:{}", device_major, device_minor));
    verbs.attribute("abi_version", std::to_string(adapter.driver.traits.abi_version));
    (sys / "class/infiniband_verbs").attribute("abi_version", std::to_string(IB_USER_VERBS_ABI_VERSION));

    SysfsDirectory(root / "dev/infiniband").file(adapter.device_file_name(), "");
}

}  // namespace hcasim::host
