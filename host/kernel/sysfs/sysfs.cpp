#include "host/kernel/sysfs/sysfs.h"

#include <fmt/core.h>
#include <net/if_arp.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_cm.h>

#include <array>
#include <fstream>
#include <string>
#include <vector>

#include "hcasim/ib/gid.h"
#include "hcasim/mlx4/limits.h"
#include "host/kernel/driver/adapter.h"
#include "host/kernel/kernel.h"
#include "host/kernel/sysfs/core_sets.h"

namespace hcasim::host {
namespace {

namespace fs = std::filesystem;

class SysfsDirectory {
public:
    explicit SysfsDirectory(fs::path path) : path_(std::move(path)) { fs::create_directories(path_); }

    SysfsDirectory operator/(const std::string& name) const { return SysfsDirectory(path_ / name); }

    void attribute(const std::string& name, const std::string& value) const { file(name, value + '\n'); }

    void file(const std::string& name, const std::string& contents) const {
        std::ofstream stream(path_ / name);
        if (!(stream << contents << std::flush)) {
            throw std::system_error(errno, std::generic_category(),
                                    "cannot write " + (path_ / name).string());
        }
    }

    // The last of `values` fills the table. Its copies are links to one file, which is quicker to make.
    void table(std::size_t length, const std::vector<std::string>& values) const {
        const fs::path filler = path_ / std::to_string(values.size() - 1);
        for (std::size_t index = 0; index < length; ++index) {
            std::error_code no_links;
            if (index >= values.size()) {
                fs::create_hard_link(filler, path_ / std::to_string(index), no_links);
            }
            if (index < values.size() || no_links) {
                attribute(std::to_string(index), values[std::min(index, values.size() - 1)]);
            }
        }
    }

    void link(const std::string& name, const SysfsDirectory& target) const {
        fs::create_directory_symlink(target.path_.lexically_relative(path_), path_ / name);
    }

private:
    fs::path path_;
};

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
    constexpr std::array<Speed, 6> speeds{
        {{"SDR", 2.5}, {"DDR", 5}, {"QDR", 10}, {"FDR10", 10}, {"FDR", 14}, {"EDR", 25}}};
    constexpr std::array<int, 5> widths{1, 4, 8, 12, 2};
    const Speed speed = speeds.at(mlx4::ceil_log2(port.active_speed));
    const int lanes = widths.at(mlx4::ceil_log2(port.active_width));
    return fmt::format("{:g} Gb/sec ({}X {})", speed.gigabits * lanes, lanes, speed.name);
}

void write_pci_function(const SysfsDirectory& function, const config::Parameters& parameters) {
    constexpr std::uint32_t subsystem_device = 1;
    const std::int64_t part = parameters.device.part_id;
    function.attribute("vendor", fmt::format("{:#06x}", mlx4::pci_vendor));
    function.attribute("device", fmt::format("{:#06x}", part));
    function.attribute("subsystem_vendor", fmt::format("{:#06x}", mlx4::simulated_subsystem_vendor));
    function.attribute("subsystem_device", fmt::format("{:#06x}", subsystem_device));
    function.attribute("class", "0x028000");
    function.attribute("modalias",
                       fmt::format("pci:v{:08X}d{:08X}sv{:08X}sd{:08X}bc02sc80i00", mlx4::pci_vendor, part,
                                   mlx4::simulated_subsystem_vendor, subsystem_device));
    constexpr std::array<const char*, 4> transfer_rates{"2.5", "5.0", "8.0", "16.0"};
    function.attribute("current_link_speed",
                       fmt::format("{} GT/s PCIe", transfer_rates.at(parameters.pcie.generation - 1)));
    function.attribute("current_link_width", std::to_string(parameters.pcie.lanes));

    const NumaLayout numa = numa_layout(parameters.host);
    const NumberSet near = cores_of_numa_node(numa, numa.adapter_node);
    function.attribute("numa_node", std::to_string(numa.adapter_node));
    function.attribute("local_cpulist", near.list());
    function.attribute("local_cpus", near.mask());
}

void write_gids(const SysfsDirectory& port, const KernelAdapter& adapter) {
    constexpr std::uint32_t length = mlx4::limits::gid_table_length;
    std::vector<model::Gid> gids = adapter.gids;
    gids.push_back(adapter.is_ethernet() ? model::Gid{} : ib::link_local_gid(0));
    std::vector<std::string> texts;
    texts.reserve(gids.size());
    for (const model::Gid& gid : gids) {
        texts.push_back(guid_text(ib::subnet_prefix(gid)) + ":" + guid_text(ib::interface_id(gid)));
    }
    (port / "gids").table(length, texts);
    if (adapter.is_ethernet()) {
        (port / "gid_attrs/types").table(length, {"IB/RoCE v1", "RoCE v2", "IB/RoCE v1"});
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
    directory.attribute("cap_mask", fmt::format("{:#010x}", port_capabilities));
    directory.attribute("link_layer", adapter.is_ethernet() ? "Ethernet" : "InfiniBand");
    write_gids(directory, adapter);
    (directory / "pkeys").table(mlx4::limits::pkey_table_length, {"0xffff", "0x0000"});
}

void write_ib_device(const SysfsDirectory& device, const KernelAdapter& adapter) {
    const model::PortInfo port = adapter.firmware.query_port();
    const FirmwareVersion& version = adapter.firmware_version;
    device.attribute("node_type", "1: CA");
    device.attribute("node_guid", guid_text(port.node_guid));
    device.attribute("sys_image_guid", guid_text(port.node_guid));
    device.attribute("node_desc", host_name(adapter.parameters, adapter.node_index) + " " + adapter.name());
    device.attribute("fw_ver", fmt::format("{}.{}.{}", version.major, version.minor, version.patch));
    device.attribute("hw_rev", fmt::format("{:x}", adapter.hardware_revision()));
    device.attribute("hca_type", fmt::format("MT{}", adapter.parameters.device.part_id));
    device.attribute("board_id", "HCASIM_SIMULATED");
    write_port(device / "ports" / std::to_string(only_port), adapter);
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
    const SysfsDirectory directory = function / "net" / interface.name.data();
    write_interface(directory, interface, protocol::Interface::index);
    directory.link("device", function);
    (sys / "class/net").link(interface.name.data(), directory);
}

}  // namespace

void write_sysfs(const KernelAdapter& adapter, const fs::path& root) {
    const SysfsDirectory sys(root / "sys");
    const SysfsDirectory function =
        sys / "devices/pci0000:f0" / fmt::format("0000:f0:{:02x}.0", adapter.index);
    write_pci_function(function, adapter.parameters);
    function.link("driver", sys / "bus/pci/drivers/mlx4_core");
    function.link("subsystem", sys / "bus/pci");
    if (adapter.address != 0) {
        write_interfaces(sys, function, adapter);
        const SysfsDirectory manager = sys / "class/misc/rdma_cm";
        manager.attribute("abi_version", std::to_string(RDMA_USER_CM_ABI_VERSION));
        manager.attribute("dev", fmt::format("{}:{}", device_major, device_minor));
        SysfsDirectory(root / "dev/infiniband").file("rdma_cm", "");
    }

    const SysfsDirectory device = function / "infiniband" / adapter.name();
    write_ib_device(device, adapter);
    device.link("device", function);
    (sys / "class/infiniband").link(adapter.name(), device);

    const SysfsDirectory verbs = function / "infiniband_verbs" / adapter.device_file_name();
    verbs.attribute("ibdev", adapter.name());
    verbs.attribute("dev", fmt::format("{}:{}", device_major, device_minor));
    verbs.attribute("abi_version", std::to_string(mlx4::driver_abi_version));
    verbs.link("device", function);
    const SysfsDirectory verbs_class = sys / "class/infiniband_verbs";
    verbs_class.link(adapter.device_file_name(), verbs);
    verbs_class.attribute("abi_version", std::to_string(IB_USER_VERBS_ABI_VERSION));

    SysfsDirectory(root / "dev/infiniband").file(adapter.device_file_name(), "");
}

}  // namespace hcasim::host
