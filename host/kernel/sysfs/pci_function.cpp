#include "host/kernel/sysfs/pci_function.h"

#include <fmt/core.h>
#include <linux/pci_regs.h>

#include <array>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/kernel/driver/adapter.h"
#include "host/kernel/sysfs/core_sets.h"

namespace hcasim::host {
namespace {

constexpr std::uint32_t pci_subsystem_device = 1;
constexpr std::uint32_t network_controller_class = 0x028000;

constexpr std::uint64_t uar_bar_flags = PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH;

std::uint64_t uar_bar_address(const KernelAdapter& adapter) {
    constexpr std::uint64_t first_address = std::uint64_t{0x38} << 40;
    return first_address + adapter.family.traits.bar_bytes * adapter.index;
}

// The header, and one capability, which tells of the link.
std::string configuration_space(const KernelAdapter& adapter) {
    constexpr std::size_t express = PCI_STD_HEADER_SIZEOF;
    constexpr std::uint64_t express_version = 2;
    const config::Parameters& parameters = adapter.parameters;
    std::string space(PCI_CFG_SPACE_SIZE, '\0');
    const auto put = [&](std::size_t offset, std::uint64_t value) {
        for (; value != 0; value >>= 8) {
            space.at(offset++) = static_cast<char>(value);
        }
    };
    const auto size_code = [](std::uint64_t bytes) { return std::uint64_t{card::ceil_log2(bytes)} - 7; };
    put(PCI_VENDOR_ID, card::pci_vendor);
    put(PCI_DEVICE_ID, parameters.device.part_id);
    put(PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
    put(PCI_STATUS, PCI_STATUS_CAP_LIST);
    put(PCI_REVISION_ID, adapter.hardware_revision());
    put(PCI_CLASS_PROG, network_controller_class);
    put(PCI_BASE_ADDRESS_0 + sizeof(std::uint32_t) * adapter.driver.traits.uar_bar,
        uar_bar_address(adapter) | uar_bar_flags);
    put(PCI_SUBSYSTEM_VENDOR_ID, card::simulated_subsystem_vendor);
    put(PCI_SUBSYSTEM_ID, pci_subsystem_device);
    put(PCI_CAPABILITY_LIST, express);

    const std::uint64_t link = parameters.pcie.generation | parameters.pcie.lanes << PCI_EXP_LNKSTA_NLW_SHIFT;
    put(express + PCI_CAP_LIST_ID, PCI_CAP_ID_EXP);
    put(express + PCI_EXP_FLAGS, express_version);
    put(express + PCI_EXP_DEVCAP, size_code(parameters.pcie.max_payload));
    put(express + PCI_EXP_DEVCTL,
        size_code(parameters.pcie.max_payload) << 5 | size_code(parameters.pcie.max_read_request) << 12);
    put(express + PCI_EXP_LNKCAP, link);
    put(express + PCI_EXP_LNKSTA, link);
    put(express + PCI_EXP_LNKCTL2, parameters.pcie.generation);
    return space;
}

// A line for each base address register, and one for the ROM.
std::string resource_table(const KernelAdapter& adapter) {
    constexpr std::uint64_t prefetchable_memory_resource = 0x142200;
    std::string table;
    for (std::uint64_t bar = 0; bar <= PCI_STD_NUM_BARS; ++bar) {
        std::array<std::uint64_t, 3> row{};
        if (bar == adapter.driver.traits.uar_bar) {
            row = {uar_bar_address(adapter), uar_bar_address(adapter) + adapter.family.traits.bar_bytes - 1,
                   prefetchable_memory_resource | uar_bar_flags};
        }
        table += fmt::format("{:#018x} {:#018x} {:#018x}\n", row[0], row[1], row[2]);
    }
    return table;
}

void write_pci_identity(const SysfsDirectory& function, const KernelAdapter& adapter) {
    const std::int64_t part = adapter.parameters.device.part_id;
    function.attribute("vendor", fmt::format("{:#06x}", card::pci_vendor));
    function.attribute("device", fmt::format("{:#06x}", part));
    function.attribute("subsystem_vendor", fmt::format("{:#06x}", card::simulated_subsystem_vendor));
    function.attribute("subsystem_device", fmt::format("{:#06x}", pci_subsystem_device));
    function.attribute("class", fmt::format("{:#08x}", network_controller_class));
    function.attribute("revision", fmt::format("{:#04x}", adapter.hardware_revision()));
    const std::string alias = fmt::format("pci:v{:08X}d{:08X}sv{:08X}sd{:08X}bc02sc80i00", card::pci_vendor,
                                          part, card::simulated_subsystem_vendor, pci_subsystem_device);
    function.attribute("modalias", alias);
    function.attribute("uevent", fmt::format("DRIVER={}_core\nPCI_CLASS={:X}\nPCI_ID={:04X}:{:04X}\n"
                                             "PCI_SUBSYS_ID={:04X}:{:04X}\nPCI_SLOT_NAME={}\nMODALIAS={}",
                                             adapter.family.traits.name, network_controller_class,
                                             card::pci_vendor, part, card::simulated_subsystem_vendor,
                                             pci_subsystem_device, pci_address(adapter.index), alias));
}

void write_pci_attachment(const SysfsDirectory& function, const KernelAdapter& adapter) {
    constexpr std::array<const char*, 4> transfer_rates{"2.5", "5.0", "8.0", "16.0"};
    const config::Parameters& parameters = adapter.parameters;
    for (const std::string kind : {"current", "max"}) {
        function.attribute(kind + "_link_speed",
                           fmt::format("{} GT/s PCIe", transfer_rates.at(parameters.pcie.generation - 1)));
        function.attribute(kind + "_link_width", std::to_string(parameters.pcie.lanes));
    }
    function.attribute("enable", "1");
    function.attribute(
        "irq", std::to_string(first_irq + adapter.index * (adapter.interrupts.completion_vectors() + 1)));
    function.file("config", configuration_space(adapter));
    function.file("resource", resource_table(adapter));

    const NumaLayout numa = numa_layout(parameters.host);
    const NumberSet near = cores_of_numa_node(numa, numa.adapter_node);
    function.attribute("numa_node", std::to_string(numa.adapter_node));
    function.attribute("local_cpulist", near.list());
    function.attribute("local_cpus", near.mask());
}

}  // namespace

std::string pci_address(int adapter) {
    return fmt::format("0000:f0:{:02x}.0", adapter);
}

SysfsDirectory write_pci_function(const SysfsDirectory& sys, const KernelAdapter& adapter) {
    const std::string address = pci_address(adapter.index);
    SysfsDirectory function = sys / "devices/pci0000:f0" / address;
    write_pci_identity(function, adapter);
    write_pci_attachment(function, adapter);

    const SysfsDirectory bus = sys / "bus/pci";
    const SysfsDirectory driver = bus / fmt::format("drivers/{}_core", adapter.family.traits.name);
    function.link("subsystem", bus);
    function.link("driver", driver);
    driver.link(address, function);
    (bus / "devices").link(address, function);
    return function;
}

}  // namespace hcasim::host
