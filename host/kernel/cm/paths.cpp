#include "host/kernel/cm/paths.h"

#include <infiniband/verbs.h>

#include <algorithm>

#include "hcasim/ib/headers.h"
#include "hcasim/mlx4/big_endian.h"

namespace hcasim::host::cm {
namespace {

// Coded as time-outs are. The first is OpenSM's default, and the second Linux's for RoCE.
std::uint8_t packet_lifetime(const KernelAdapter& adapter) {
    return adapter.is_ethernet() ? 16 : 18;
}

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

ib_uverbs_ah_attr address_attributes(const KernelAdapter& adapter, const Identifier& identifier,
                                     const Location& peer) {
    const bool is_group = ib::is_multicast(peer.gid);
    ib_uverbs_ah_attr attributes{};
    attributes.port_num = only_port;
    attributes.dlid = adapter.is_ethernet() && !is_group ? 0 : peer.lid;
    if (adapter.is_ethernet() || is_group) {
        attributes.is_global = 1;
        std::copy(peer.gid.begin(), peer.gid.end(), attributes.grh.dgid);
        attributes.grh.sgid_index = adapter.is_ethernet() ? ipv4_gid_index : 0;
        attributes.grh.hop_limit = adapter.is_ethernet() ? ethernet_hop_limit : 0;
        attributes.grh.traffic_class = identifier.traffic_class;
    }
    return attributes;
}

void describe_init(const Identifier& identifier, ib_uverbs_qp_attr& attributes) {
    attributes.qp_attr_mask = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
                              (identifier.is_datagram() ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    if (identifier.is_datagram()) {
        attributes.qkey = qkey_of(identifier);
    } else if (identifier.has_peer()) {
        const bool responds = identifier.connection.responder_resources != 0;
        attributes.qp_access_flags =
            IBV_ACCESS_REMOTE_WRITE | (responds ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC : 0);
    }
}

// The RNR timer stays 0, as under Linux, which means 655 ms.
void describe_receiving(const Identifier& identifier, ib_uverbs_qp_attr& attributes) {
    attributes.qp_attr_mask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    attributes.dest_qp_num = identifier.connection.remote_qpn;
    attributes.rq_psn = identifier.receive_psn();
    if (identifier.qp_type == IBV_QPT_RC || identifier.qp_type == IBV_QPT_XRC_RECV) {
        attributes.qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
        attributes.max_dest_rd_atomic = identifier.connection.responder_resources;
    }
}

void describe_sending(const Identifier& identifier, ib_uverbs_qp_attr& attributes) {
    const Connection& connection = identifier.connection;
    attributes.qp_attr_mask =
        IBV_QP_STATE | IBV_QP_SQ_PSN | (identifier.qp_type == IBV_QPT_UC ? 0 : IBV_QP_TIMEOUT);
    attributes.sq_psn = connection.send_psn;
    if (identifier.qp_type == IBV_QPT_RC || identifier.qp_type == IBV_QPT_XRC_SEND) {
        attributes.qp_attr_mask |= IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
        attributes.retry_cnt = connection.retry_count;
        attributes.rnr_retry = connection.rnr_retry_count;
        attributes.max_rd_atomic = connection.initiator_depth;
    }
}

}  // namespace

std::uint8_t ack_timeout_of(const KernelAdapter& adapter, const Identifier& identifier) {
    return identifier.ack_timeout.value_or(packet_lifetime(adapter) + 1);
}

std::uint32_t qkey_of(const Identifier& identifier) {
    constexpr std::uint32_t udp_qkey = 0x01234567;
    constexpr std::uint32_t ipoib_qkey = 0x0b1b;
    return identifier.port_space == RDMA_PS_IPOIB ? ipoib_qkey : udp_qkey;
}

rdma_ucm_query_route_resp describe_route(const Network& network, const KernelAdapter& adapter,
                                         const Identifier& identifier) {
    constexpr std::uint8_t exactly = 2;
    rdma_ucm_query_route_resp route{};
    route.src_addr = identifier.local.to_socket_address();
    route.dst_addr = identifier.remote.to_socket_address();
    route.ibdev_index = UINT32_MAX;
    if (!identifier.has_device) {
        return route;
    }
    const model::PortInfo port = adapter.port();
    route.node_guid = mlx4::Be64(port.node_guid).raw();
    route.port_num = only_port;

    const Location own = network.location_of(adapter.node_index);
    const Location peer =
        identifier.remote_node >= 0 ? network.location_of(identifier.remote_node) : Location{};
    ib_user_path_rec& path = route.ib_route[0];
    std::copy(own.gid.begin(), own.gid.end(), path.sgid);
    std::copy(peer.gid.begin(), peer.gid.end(), path.dgid);
    path.pkey = UINT16_MAX;
    if (identifier.has_route()) {
        route.num_paths = path.numb_path = 1;
        path.slid = htons(port.lid);
        path.dlid = htons(adapter.is_ethernet() ? 0 : peer.lid);
        path.hop_limit = adapter.is_ethernet() ? ethernet_hop_limit : 0;
        path.traffic_class = identifier.traffic_class;
        path.reversible = 1;
        path.mtu_selector = path.rate_selector = path.packet_life_time_selector = exactly;
        path.mtu = mtu_code(port.mtu);
        path.rate = rate_code(port);
        path.packet_life_time = packet_lifetime(adapter);
    }
    return route;
}

rdma_ucm_ud_param datagram_parameters(const KernelAdapter& adapter, const Identifier& identifier,
                                      const Location& peer) {
    rdma_ucm_ud_param parameters{};
    parameters.qp_num = ib::multicast_qpn;
    parameters.qkey = qkey_of(identifier);
    parameters.ah_attr = address_attributes(adapter, identifier, peer);
    return parameters;
}

ib_uverbs_qp_attr qp_attributes_for(const Network& network, const KernelAdapter& adapter,
                                    const Identifier& identifier, std::uint32_t state) {
    require(identifier.has_device && state <= IBV_QPS_ERR);
    ib_uverbs_qp_attr attributes{};
    attributes.qp_state = state;
    attributes.port_num = only_port;
    if (identifier.is_datagram() || !identifier.has_peer() || state == IBV_QPS_INIT) {
        describe_init(identifier, attributes);
        return attributes;
    }
    require(identifier.state >= IdState::request_received && identifier.state <= IdState::established);
    if (state == IBV_QPS_RTR) {
        describe_receiving(identifier, attributes);
        attributes.ah_attr =
            address_attributes(adapter, identifier, network.location_of(identifier.remote_node));
        attributes.path_mtu = mtu_code(adapter.port().mtu);
    } else {
        require(state == IBV_QPS_RTS);
        describe_sending(identifier, attributes);
        attributes.timeout = ack_timeout_of(adapter, identifier);
    }
    return attributes;
}

}  // namespace hcasim::host::cm
