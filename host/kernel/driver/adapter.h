// What the kernel keeps for one adapter, whichever programs have it open.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hcasim/card/ring.h"
#include "hcasim/cluster.h"
#include "hcasim/firmware.h"
#include "hcasim/parameters.h"
#include "hcasim/probe.h"
#include "host/cpu/core_costs.h"
#include "host/kernel/driver/family_driver.h"
#include "host/kernel/driver/interrupts.h"
#include "host/kernel/driver/number_pool.h"
#include "host/kernel/identity.h"
#include "host/kernel/posted_traffic.h"
#include "host/memory/bus_memory.h"
#include "model/fabric/numbering.h"

namespace hcasim::host {

struct KernelCq;
struct Context;
struct MemoryRegion;
struct MemoryWindow;
struct ProtectionDomain;
struct KernelQp;
struct KernelSrq;
struct XrcDomain;

// Drivers index a table of this size by the low bits of a QPN.
inline constexpr std::uint32_t qp_table_size = 1U << 19;
inline constexpr std::uint8_t only_port = 1;
inline constexpr std::uint32_t port_capabilities = 0x0251486a;

// Between bytes and ibv_mtu.
constexpr std::uint8_t mtu_code(std::uint32_t bytes) {
    return static_cast<std::uint8_t>(card::ceil_log2(bytes) - 7);
}
constexpr std::uint32_t mtu_bytes(std::uint8_t code) {
    return 128U << code;
}

struct FirmwareVersion {
    unsigned major = 0;
    unsigned minor = 0;
    unsigned patch = 0;
};

struct KernelAdapter {
    // Throws std::invalid_argument if device.firmware is not a version, or device.name not a name.
    KernelAdapter(const config::Parameters& parameters, model::Cluster& cluster, int node_index, int index,
                  BusMemory& memory, ProbeSink* probes);

    std::string name() const { return device_name(parameters, index); }
    bool is_ethernet() const { return parameters.link.layer == "ethernet"; }
    // As programs see it.
    model::PortInfo port() const;
    std::string device_file_name() const { return "uverbs" + std::to_string(index); }
    // A ConnectX-2 reports stepping B0.
    std::uint32_t hardware_revision() const { return parameters.device.part_id == 26428 ? 0xb0 : 1; }
    // The entry of the GID table that rdma_cm uses.
    std::uint8_t default_gid_index() const;
    void write_register(Time time, const model::RegisterWrite& write) const;
    Resource cpu(int core) const;
    // Of any type, or null.
    KernelQp* find_qp(std::uint32_t qpn) const;

    const config::Parameters& parameters;
    const model::Family& family = model::family_of(parameters);
    const FamilyDriver& driver = driver_for(parameters);
    const CoreCosts costs{parameters};
    model::Cluster& cluster;
    const int node_index;
    const int index;
    model::Node& node;
    model::Firmware& firmware;
    BusMemory& memory;
    ProbeSink* const probes;
    const FirmwareVersion firmware_version;
    const std::uint16_t lid;
    std::vector<model::Gid> gids;  // the entries of the table that are in use
    std::uint32_t address = 0;     // of its network interface, if it has one

    NumberPool<Context> uars;
    NumberPool<ProtectionDomain> pds;
    NumberPool<MemoryRegion> mpts;
    NumberPool<KernelCq> cqs;
    NumberPool<KernelSrq> srqs;
    NumberPool<KernelQp> qps;
    NumberPool<KernelQp> xrc_targets;
    NumberPool<MemoryWindow> windows;

    // By the device and inode of the file that names them.
    std::map<std::pair<std::uint64_t, std::uint64_t>, std::weak_ptr<XrcDomain>> xrc_domains;
    // How often QPs are attached to each group.
    std::map<model::Gid, std::uint32_t> multicast_members;

    Interrupts interrupts;
    PostedTraffic posted;
    // A QP has been given this destination. A datagram QP has none.
    std::function<void(std::optional<std::uint16_t> lid)> on_connecting = [](auto) {};
    std::size_t user_qps = 0;
    std::uint64_t connected_qps = 0;  // that exist, and have ever been ready to receive
};

}  // namespace hcasim::host
