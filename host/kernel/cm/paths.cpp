#include "host/kernel/cm/paths.h"

#include <infiniband/verbs.h>

#include <algorithm>

#include "hcasim/ib/headers.h"
#include "host/kernel/refusal.h"

namespace hcasim::host::cm {
namespace {

ib_uverbs_ah_attr address_attributes(const KernelAdapter& adapter, const Identifier& identifier,
                                     const Location& peer) {
    const bool is_group = ib::is_multicast(peer.gid);
    const PathTerms path = identifier.path.value_or(PathTerms{});
    ib_uverbs_ah_attr attributes{};
    attributes.sl = path.service_level;
    attributes.port_num = only_port;
    attributes.dlid = adapter.is_ethernet() && !is_group ? 0 : peer.lid;
    if (adapter.is_ethernet() || is_group) {
        attributes.is_global = 1;
        std::copy(peer.gid.begin(), peer.gid.end(), attributes.grh.dgid);
        attributes.grh.sgid_index = adapter.default_gid_index();
        attributes.grh.hop_limit = adapter.is_ethernet() ? ethernet_hop_limit : 0;
        attributes.grh.traffic_class = path.traffic_class;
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
    attributes.path_mtu = identifier.path.value_or(PathTerms{}).mtu;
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
    attributes.timeout = identifier.ack_timeout.value_or(connection.ack_timeout);
    attributes.sq_psn = connection.send_psn;
    if (identifier.qp_type == IBV_QPT_RC || identifier.qp_type == IBV_QPT_XRC_SEND) {
        attributes.qp_attr_mask |= IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
        attributes.retry_cnt = connection.retry_count;
        attributes.rnr_retry = connection.rnr_retry_count;
        attributes.max_rd_atomic = connection.initiator_depth;
    }
}

}  // namespace

Address own_address(const KernelAdapter& adapter, sa_family_t family) {
    return {family, family == AF_IB ? adapter.gids.front() : ib::ipv4_mapped_gid(adapter.address)};
}

std::uint32_t qkey_of(const Identifier& identifier) {
    constexpr std::uint32_t udp_qkey = 0x01234567;
    constexpr std::uint32_t ipoib_qkey = 0x0b1b;
    return identifier.port_space == RDMA_PS_IPOIB ? ipoib_qkey : udp_qkey;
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
    require(state <= IBV_QPS_ERR, EINVAL, "qp_state is {}, over the limit of {}", state, int{IBV_QPS_ERR});
    ib_uverbs_qp_attr attributes{};
    attributes.qp_state = state;
    attributes.port_num = only_port;
    const bool is_unpaired =
        identifier.is_datagram() || (!identifier.has_peer() && identifier.state != IdState::listening);
    identifier.require_state(
        is_unpaired || identifier.is_connecting() || identifier.state == IdState::established,
        "one that can still connect, or is connected");
    if (is_unpaired || state == IBV_QPS_INIT) {
        describe_init(identifier, attributes);
        return attributes;
    }
    identifier.require_state(identifier.state != IdState::request_sent, "one whose peer has answered");
    if (state == IBV_QPS_RTR) {
        describe_receiving(identifier, attributes);
        attributes.ah_attr =
            address_attributes(adapter, identifier, network.location_of(identifier.remote_node));
    } else {
        require(state == IBV_QPS_RTS, EINVAL, "qp_state is {}, and rdma_cm knows only INIT, RTR and RTS",
                state);
        describe_sending(identifier, attributes);
    }
    return attributes;
}

}  // namespace hcasim::host::cm
