#include "host/kernel/uverbs/path_checks.h"

#include <arpa/inet.h>

#include <algorithm>

#include "hcasim/ib/gid.h"
#include "host/kernel/uverbs/command.h"
#include "host/kernel/uverbs/objects.h"
#include "host/kernel/uverbs/reasons.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::host {
namespace {

ib::Gid destination_of(const ib_uverbs_qp_dest& path) {
    ib::Gid gid{};
    std::copy(std::begin(path.dgid), std::end(path.dgid), gid.begin());
    return gid;
}

// Linux finds the peer's MAC address while it changes the QP.
void resolve_neighbour(UverbsCommand& command, const KernelAdapter& adapter, const std::string& prefix,
                       const ib_uverbs_qp_dest& path) {
    constexpr Time patience = std::chrono::seconds(1);
    const ib::Gid peer = destination_of(path);
    const bool holds_mac = ib::subnet_prefix(peer) == ib::subnet_prefix(ib::link_local_gid(0));
    if (ib::is_multicast(peer) || (holds_mac && path.sgid_index != adapter.default_gid_index())) {
        return;
    }
    const std::string named = fmt::format("{}grh.dgid is {}", prefix, text_of_gid(peer));
    const bool from_ipv4 = ib::is_ipv4_mapped(adapter.gids[path.sgid_index]);
    require(from_ipv4 == ib::is_ipv4_mapped(peer), EINVAL,
            "{}, but the GID at grh.sgid_index {} is an {} address", named, path.sgid_index,
            from_ipv4 ? "IPv4" : "IPv6");
    require(from_ipv4, ENETUNREACH, "{}, to which there is no route", named);
    if (adapter.port().ethernet->lid_of(peer) == 0) {
        command.wait(patience);
        refuse(ETIMEDOUT, "{}, which is no node's address", named);
    }
}

void review_route(const KernelAdapter& adapter, const char* verb, const std::string& prefix,
                  const ib_uverbs_qp_dest& path) {
    constexpr std::uint32_t flow_label_bits = 0xfffff;
    // On Ethernet the label also chooses the UDP port, for which UCX sets all its bits on purpose.
    if (!adapter.is_ethernet()) {
        report_overflow(adapter, verb, prefix + "grh.flow_label", path.flow_label, flow_label_bits);
    }
    if (path.sgid_index >= adapter.gids.size()) {
        report_bad_value(
            adapter, verb,
            fmt::format("{}grh.sgid_index is {}, and the port's last GID is at {}{}", prefix, path.sgid_index,
                        adapter.gids.size() - 1,
                        adapter.is_ethernet() ? "" : "; code written for Soft-RoCE needs --profile cx3-roce"),
            "empty-gid");
    }
    if (const ib::Gid peer = destination_of(path); ib::interface_id(peer) == 0 && !ib::is_multicast(peer)) {
        report_bad_value(adapter, verb,
                         fmt::format("{}grh.dgid is {}, which no port has", prefix, text_of_gid(peer)));
    }
}

}  // namespace

std::string text_of_gid(const ib::Gid& gid) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    return inet_ntop(AF_INET6, gid.data(), text.data(), text.size());
}

// The unused entries of an InfiniBand port's table hold the subnet prefix, so Linux takes them for GIDs.
void check_path(UverbsCommand& command, const KernelQp& qp, const std::string& prefix,
                const ib_uverbs_qp_dest& path) {
    const KernelAdapter& adapter = qp.adapter;
    const bool global = path.is_global != 0;
    enforce(verb_checks::port(path.port_num, (prefix + "port_num").c_str()));
    if (global) {
        enforce(Objection().unless_within((prefix + "grh.sgid_index").c_str(), path.sgid_index, 0,
                                          card::limits::gid_table_length - 1));
    }
    if (!adapter.is_ethernet()) {
        return;
    }
    if (!global || path.sgid_index >= adapter.gids.size()) {
        refuse_for(adapter, global ? ENODATA : EINVAL,
                   incident::GidRefused{{adapter.lid, qp.qpn.get()},
                                        true,
                                        global,
                                        path.sgid_index,
                                        static_cast<std::uint32_t>(adapter.gids.size())});
    }
    resolve_neighbour(command, adapter, prefix, path);
}

void review_path(const KernelAdapter& adapter, const char* verb, const std::string& prefix,
                 const ib_uverbs_qp_dest& path) {
    const auto object = [&](bool holds, const char* field, unsigned value, const char* reason) {
        if (!holds) {
            report_bad_value(adapter, verb, fmt::format("{}{} is {}, {}", prefix, field, value, reason));
        }
    };
    const bool is_ethernet = adapter.is_ethernet();
    report_overflow(adapter, verb, prefix + "sl", path.sl, is_ethernet ? 7 : 15);
    object(path.dlid != 0 || is_ethernet, "dlid", path.dlid, "which no port has");
    object(path.src_path_bits == 0, "src_path_bits", path.src_path_bits,
           "over the limit of 0 on a port whose lmc is 0");
    object(path.static_rate != 1 && path.static_rate <= IBV_RATE_600_GBPS, "static_rate", path.static_rate,
           "which is no ibv_rate");
    if (path.is_global != 0) {
        review_route(adapter, verb, prefix, path);
    }
}

void review_address(const KernelAdapter& adapter, const ibv_ah_attr& address) {
    ib_uverbs_qp_dest path{};
    std::copy(std::begin(address.grh.dgid.raw), std::end(address.grh.dgid.raw), std::begin(path.dgid));
    path.flow_label = address.grh.flow_label;
    path.sgid_index = address.grh.sgid_index;
    path.is_global = address.is_global;
    path.dlid = address.dlid;
    path.sl = address.sl;
    path.src_path_bits = address.src_path_bits;
    path.static_rate = address.static_rate;
    review_path(adapter, "ibv_create_ah", "", path);
}

}  // namespace hcasim::host
