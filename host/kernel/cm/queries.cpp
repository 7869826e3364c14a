#include "host/kernel/cm/queries.h"

#include <algorithm>

#include "host/kernel/cm/manager.h"

namespace hcasim::host::cm {
namespace {

// The selector that says that a value of a path is neither a minimum nor a maximum.
constexpr std::uint8_t exactly = 2;

// The fastest ibv_rate that the link can carry.
std::uint8_t rate_code(const model::PortInfo& port) {
    struct Rate {
        double data_gigabits;
        ibv_rate code;
    };
    constexpr std::array<Rate, 6> rates{{{100, IBV_RATE_100_GBPS},
                                         {54, IBV_RATE_56_GBPS},
                                         {32, IBV_RATE_40_GBPS},
                                         {16, IBV_RATE_20_GBPS},
                                         {8, IBV_RATE_10_GBPS},
                                         {4, IBV_RATE_5_GBPS}}};
    const auto* rate = std::find_if(rates.begin(), rates.end(), [&](const Rate& candidate) {
        return port.data_rate * 8 >= candidate.data_gigabits * 0.999e9;
    });
    return rate != rates.end() ? rate->code : IBV_RATE_2_5_GBPS;
}

// The device is known by its GUID alone.
template <typename Answer>
Answer answer_with_device(const Manager& manager, const Identifier& identifier) {
    Answer answer{};
    answer.ibdev_index = UINT32_MAX;
    if (identifier.has_device) {
        answer.node_guid = htobe64(manager.adapter.port().node_guid);
        answer.port_num = only_port;
    }
    return answer;
}

rdma_ucm_query_addr_resp describe_ends(const Manager& manager, const Identifier& identifier,
                                       const Address& local, const Address& remote) {
    auto answer = answer_with_device<rdma_ucm_query_addr_resp>(manager, identifier);
    answer.pkey = identifier.has_device ? default_pkey : 0;
    answer.src_size = local.size();
    answer.dst_size = remote.size();
    local.copy_to(answer.src_addr);
    remote.copy_to(answer.dst_addr);
    return answer;
}

ib_user_path_rec path_record(const Manager& manager, const Identifier& identifier) {
    const KernelAdapter& adapter = manager.adapter;
    const Location own = manager.network.location_of(adapter.node_index);
    const Location peer = manager.network.location_of(identifier.remote_node);
    ib_user_path_rec record{};
    std::copy(own.gid.begin(), own.gid.end(), record.sgid);
    std::copy(peer.gid.begin(), peer.gid.end(), record.dgid);
    record.pkey = default_pkey;
    if (const std::optional<PathTerms>& path = identifier.path) {
        const model::PortInfo port = adapter.port();
        record.numb_path = record.reversible = 1;
        record.slid = htons(port.lid);
        record.dlid = htons(adapter.is_ethernet() ? 0 : peer.lid);
        record.hop_limit = adapter.is_ethernet() ? ethernet_hop_limit : 0;
        record.traffic_class = path->traffic_class;
        record.sl = path->service_level;
        record.mtu_selector = record.rate_selector = record.packet_life_time_selector = exactly;
        record.mtu = path->mtu;
        record.rate = rate_code(port);
        record.packet_life_time = path->packet_lifetime;
    }
    return record;
}

}  // namespace

rdma_ucm_query_addr_resp describe_addresses(const Manager& manager, const Identifier& identifier) {
    return describe_ends(manager, identifier, identifier.local, identifier.remote);
}

rdma_ucm_query_addr_resp describe_gids(const Manager& manager, const Identifier& identifier) {
    const auto as_gid = [&](const Address& address, int node) {
        return address.family == AF_IB ? address
                                       : Address{AF_IB, manager.network.location_of(node).gid, address.port,
                                                 identifier.port_space};
    };
    return describe_ends(manager, identifier,
                         as_gid(identifier.local, identifier.has_device ? manager.adapter.node_index : -1),
                         as_gid(identifier.remote, identifier.remote_node));
}

PathAnswer describe_path(const Manager& manager, const Identifier& identifier) {
    const ib_user_path_rec record = path_record(manager, identifier);
    PathAnswer answer{record.numb_path, 0, {primary_path_flags, 0, {}}};
    ibv_path_record& packed = answer.path.path;
    packed.service_id = htobe64(identifier.remote.service_id());
    std::copy_n(record.dgid, sizeof record.dgid, packed.dgid.raw);
    std::copy_n(record.sgid, sizeof record.sgid, packed.sgid.raw);
    packed.dlid = record.dlid;
    packed.slid = record.slid;
    packed.flowlabel_hoplimit = htonl(record.hop_limit);
    packed.tclass = record.traffic_class;
    packed.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE | record.numb_path;
    packed.pkey = record.pkey;
    packed.qosclass_sl = htons(record.sl);
    packed.mtu = exactly << 6 | record.mtu;
    packed.rate = exactly << 6 | record.rate;
    packed.packetlifetime = exactly << 6 | record.packet_life_time;
    return answer;
}

rdma_ucm_query_route_resp describe_route(const Manager& manager, const Identifier& identifier) {
    auto answer = answer_with_device<rdma_ucm_query_route_resp>(manager, identifier);
    identifier.local.copy_to(answer.src_addr);
    identifier.remote.copy_to(answer.dst_addr);
    if (identifier.has_device) {
        answer.ib_route[0] = path_record(manager, identifier);
        answer.num_paths = answer.ib_route[0].numb_path;
    }
    return answer;
}

}  // namespace hcasim::host::cm
