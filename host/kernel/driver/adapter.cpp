#include "host/kernel/driver/adapter.h"

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "hcasim/ib/gid.h"

namespace hcasim::host {
namespace {

// The firmware reserves the numbers below these.
constexpr std::uint32_t first_pdn = 4;
constexpr std::uint32_t first_mpt = 256;
constexpr std::uint32_t first_cqn = 128;
constexpr std::uint32_t first_srqn = 64;
constexpr std::uint32_t first_qpn = 0x48;
static_assert(first_qpn + card::limits::max_qp <= qp_table_size);

// Adapters start at different QPNs and keys. Otherwise a program that mistook its own for its peer's would
// work.
std::uint32_t number_skew(const config::Parameters& parameters, int node, int adapter) {
    return static_cast<std::uint32_t>(0x180 * (node * parameters.host.adapters + adapter));
}

FirmwareVersion parse_firmware_version(const std::string& text) {
    std::istringstream stream(text);
    FirmwareVersion version;
    char first_dot = 0;
    char second_dot = 0;
    stream >> version.major >> first_dot >> version.minor >> second_dot >> version.patch;
    if (stream.fail() || !stream.eof() || first_dot != '.' || second_dot != '.' ||
        (version.major | version.minor | version.patch) > 0xffff) {
        throw std::invalid_argument(
            "device.firmware must be three numbers up to 65535, such as 2.42.5000, not '" + text + "'");
    }
    return version;
}

}  // namespace

KernelAdapter::KernelAdapter(const config::Parameters& parameters, model::Cluster& cluster, int node_index,
                             int index, BusMemory& memory, ProbeSink* probes)
    : parameters(parameters),
      cluster(cluster),
      node_index(node_index),
      index(index),
      node(cluster.node(node_index)),
      firmware(node.firmware(index)),
      memory(memory),
      probes(probes),
      firmware_version(parse_firmware_version(parameters.device.firmware)),
      lid(firmware.query_port().lid),
      gids{ib::link_local_gid(firmware.query_port().port_guid)},
      uars(card::first_user_uar, card::uar_count - card::first_user_uar),
      pds(first_pdn, card::limits::max_pd),
      mpts(first_mpt, card::limits::max_mr, number_skew(parameters, node_index, index)),
      cqs(first_cqn, card::limits::max_cq),
      srqs(first_srqn, card::limits::max_srq),
      qps(first_qpn, card::limits::max_qp, number_skew(parameters, node_index, index)),
      xrc_targets(card::xrc_target_flag | first_qpn, card::limits::max_qp,
                  number_skew(parameters, node_index, index)),
      windows(first_mpt + card::limits::max_mr, card::limits::max_mr,
              number_skew(parameters, node_index, index)),
      interrupts(*this) {
    device_name(parameters, index);
}

model::PortInfo KernelAdapter::port() const {
    constexpr std::uint8_t qdr = 4;
    constexpr std::uint8_t fdr10 = 8;
    model::PortInfo info = firmware.query_port();
    if (is_ethernet()) {
        info.lid = info.sm_lid = 0;
        info.active_speed = info.active_speed == fdr10 ? qdr : info.active_speed;
    }
    return info;
}

std::uint8_t KernelAdapter::default_gid_index() const {
    const std::vector<RoceGid>& table = driver.traits.roce_gids;
    const auto routable = std::find_if(table.begin(), table.end(),
                                       [](const RoceGid& gid) { return gid.is_ipv4 && gid.is_over_udp; });
    return is_ethernet() ? static_cast<std::uint8_t>(routable - table.begin()) : 0;
}

void KernelAdapter::write_register(Time time, const model::RegisterWrite& write) const {
    node.mmio_write(index, time, write.offset, write.bytes.data(), write.size);
}

KernelQp* KernelAdapter::find_qp(std::uint32_t qpn) const {
    return ((qpn & card::xrc_target_flag) != 0 ? xrc_targets : qps).find(qpn);
}

Resource KernelAdapter::cpu(int core) const {
    // A node's cores are the same whichever adapter they serve.
    return {static_cast<std::uint16_t>(node_index), 0, Block::cpu, static_cast<std::uint16_t>(core)};
}

}  // namespace hcasim::host
