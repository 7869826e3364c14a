// The adapter's control path: typed commands, named after the firmware's.
// A command takes effect at Cluster::now(). The caller chooses every number and key, and checks users'
// requests first: naming an object that does not exist, or creating one that does, throws std::logic_error.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "hcasim/card/limits.h"
#include "hcasim/host_memory.h"
#include "hcasim/ib/gid.h"
#include "hcasim/time.h"

namespace hcasim::model {

// The values are those of ibv_access_flags.
namespace access {
inline constexpr std::uint32_t local_write = 1;
inline constexpr std::uint32_t remote_write = 2;
inline constexpr std::uint32_t remote_read = 4;
inline constexpr std::uint32_t remote_atomic = 8;
inline constexpr std::uint32_t bind = 16;
}  // namespace access

// Stands for untranslated bus addresses, on QPs whose context is `privileged`.
using card::reserved_lkey;

using Gid = ib::Gid;

struct MptEntry {
    enum class Kind : std::uint8_t {
        region,
        fast_region,    // starts free; a FAST_REG WQE gives it a range, rights and pages
        window_type_1,  // windows start unbound; a BIND_MW WQE gives them a range and rights
        window_type_2,
    };

    Kind kind = Kind::region;
    std::uint32_t key = 0;  // bits 31:8 name the entry, bits 7:0 are its tag
    std::uint32_t pd = 0;
    std::uint32_t access = 0;
    std::uint64_t iova = 0;
    std::uint64_t length = 0;
    // With no `pages`, the region is contiguous on the bus, and `base` is the address of its first byte.
    BusAddress base = 0;
    // Otherwise its first byte lies in pages[0], at the offset that `iova` has in a page.
    std::vector<BusAddress> pages;
    std::uint8_t log_page_size = 12;
};

// A new EQ is armed. The caller sets the owner bits of a new ring.
struct EqContext {
    BusAddress ring = 0;
    std::uint8_t log_size = 0;
    int vector = 0;  // MSI-X
};

// The caller sets the owner bits of a new ring.
struct CqContext {
    BusAddress ring = 0;
    BusAddress doorbell_record = 0;
    std::uint8_t log_size = 0;
    std::uint32_t entry_size = 32;  // or 64; on an mlx5, 64 or 128
    std::uint32_t uar = 0;
    std::uint32_t eqn = 0;
    bool timestamps = false;
};

struct CqStatus {
    std::uint32_t produced = 0;  // CQEs written, free-running
    bool armed = false;
    bool overrun = false;
    bool solicited_only = false;
};

struct SrqContext {
    BusAddress ring = 0;
    BusAddress doorbell_record = 0;
    std::uint8_t log_size = 0;
    std::uint8_t log_stride = 5;  // of bytes
    std::uint32_t pd = 0;
    // For an XRC SRQ, which any target QP of its domain may fill.
    std::optional<std::uint32_t> xrc_domain{};
    std::uint32_t xrc_cqn = 0;
};

// The values are those of ibv_qp_state.
enum class QpState : std::uint8_t { reset, init, rtr, rts, sqd, sqe, error };

// An XRC initiator has only a send queue. A target has no queue, CQ or PD: each request names an SRQ, which
// brings its own.
enum class Service : std::uint8_t { rc, uc, ud, xrc_initiator, xrc_target };

constexpr bool is_xrc(Service service) {
    return service == Service::xrc_initiator || service == Service::xrc_target;
}

struct WorkRing {
    BusAddress address = 0;
    std::uint8_t log_size = 0;
    std::uint8_t log_stride = 6;  // of bytes
};

// What is fixed for a QP's life.
struct QpContext {
    Service service = Service::rc;
    std::uint32_t pd = 0;
    std::uint32_t uar = 0;
    std::uint32_t send_cqn = 0;
    std::uint32_t receive_cqn = 0;
    WorkRing send_ring;
    WorkRing receive_ring;           // unused with an SRQ
    BusAddress doorbell_record = 0;  // likewise
    std::optional<std::uint32_t> srqn;
    bool privileged = false;  // may use the reserved lkey and fast registration
    bool blocks_own_multicast = false;
    std::uint32_t xrc_domain = 0;  // a target's
    bool has_receive_ring = true;
    // An mlx5 puts this many bytes of a SEND, and of the response to a signalled request, into the CQE.
    std::uint32_t receive_bytes_in_cqe = 0;
    std::uint32_t response_bytes_in_cqe = 0;
};

struct AddressPath {
    std::uint16_t dlid = 0;
    std::uint8_t service_level = 0;
    bool global = false;  // packets carry a GRH, made from the fields below
    Gid dgid{};
    std::uint32_t flow_label = 0;
    std::uint8_t traffic_class = 0;
    std::uint8_t hop_limit = 0;
    std::uint8_t gid_index = 0;  // only an Ethernet port has more than one
};

// What transitions change. Each transition is given all of them, and reads the PSNs only on the way into
// RTR (receive_psn) and from RTR to RTS (send_psn).
struct QpAttributes {
    std::uint32_t access = 0;
    std::uint32_t qkey = 0;
    AddressPath path;
    std::uint32_t mtu = 4096;  // bytes; UD ignores it, and uses the port's
    std::uint32_t remote_qpn = 0;
    std::uint32_t receive_psn = 0;
    std::uint32_t send_psn = 0;
    std::uint32_t max_rd_atomic = 0;  // both as counts, already rounded up to a power of two
    std::uint32_t max_dest_rd_atomic = 0;
    std::uint8_t min_rnr_timer = 0;
    std::uint8_t timeout = 0;
    std::uint8_t retry_count = 0;
    std::uint8_t rnr_retry = 0;
    bool notify_drained = false;  // on the way into SQD
    std::uint8_t pkey_index = 0;
};

struct QpStatus {
    QpState state = QpState::reset;  // errors change it without a command
    QpAttributes attributes;         // with the PSNs that come next
    bool draining = false;
    std::uint32_t unfinished_sends = 0;  // of those that it has fetched
    bool waits_for_receiver = false;
};

// The firmware's diagnostic counters, under the names that Linux gives them. Those that start with rq_ are
// the responder's, and those with sq_ the requester's.
struct DiagnosticCounters {
    // Completions by their status: local length, QP operation and protection errors.
    std::uint32_t rq_num_lle = 0;
    std::uint32_t sq_num_lle = 0;
    std::uint32_t rq_num_lqpoe = 0;
    std::uint32_t sq_num_lqpoe = 0;
    std::uint32_t rq_num_lpe = 0;
    std::uint32_t sq_num_lpe = 0;
    std::uint32_t rq_num_wrfe = 0;  // all error completions, flushes included
    std::uint32_t sq_num_wrfe = 0;
    std::uint32_t sq_num_mwbe = 0;  // window bind errors
    std::uint32_t sq_num_bre = 0;   // bad responses
    std::uint32_t sq_num_rire = 0;  // remote invalid request errors
    std::uint32_t rq_num_rire = 0;
    std::uint32_t sq_num_rae = 0;  // remote access errors
    std::uint32_t rq_num_rae = 0;
    std::uint32_t sq_num_roe = 0;   // remote operation errors
    std::uint32_t sq_num_tree = 0;  // transport retries exceeded
    std::uint32_t sq_num_rree = 0;  // RNR retries exceeded
    // Packets and timers.
    std::uint32_t rq_num_rnr = 0;      // RNR NAKs sent
    std::uint32_t sq_num_rnr = 0;      // and received
    std::uint32_t rq_num_oos = 0;      // gaps in the sequence of requests
    std::uint32_t sq_num_oos = 0;      // NAKs received for them
    std::uint32_t rq_num_dup = 0;      // duplicate requests
    std::uint32_t sq_num_to = 0;       // ACK timeouts
    std::uint32_t num_cqovf = 0;       // CQ overruns
    std::uint32_t rq_num_udsdprd = 0;  // datagrams that found no receive
};

struct PortCounters {
    std::uint64_t transmitted_packets = 0;
    std::uint64_t transmitted_bytes = 0;
    std::uint64_t received_packets = 0;
    std::uint64_t received_bytes = 0;
    std::uint64_t transmitted_multicasts = 0;  // both among the packets above
    std::uint64_t received_multicasts = 0;
    std::uint64_t dropped_packets = 0;  // received, but for no QP that could take them
    std::uint64_t qkey_violations = 0;
    std::uint64_t pkey_violations = 0;
    std::uint64_t receive_errors = 0;     // malformed, or longer than the MTU
    std::uint64_t transmit_discards = 0;  // longer than the MTU, or the port was down
    std::uint64_t link_downs = 0;
    DiagnosticCounters diagnostics;
};

// An Ethernet port sends by GID. Within the model its frames are held as InfiniBand packets, whose LIDs stand
// for MAC addresses.
struct EthernetAddressing {
    std::vector<Gid> gids;
    std::function<std::uint16_t(const Gid&)> lid_of;
    std::vector<bool> is_over_udp{};  // for each GID: RoCE v2, and not v1
};

struct PortInfo {
    std::uint16_t lid = 0;
    std::uint16_t sm_lid = 0;
    std::uint64_t node_guid = 0;
    std::uint64_t port_guid = 0;  // GID 0 is fe80::/64 and this
    bool active = true;
    bool adapter_failed = false;
    std::uint32_t mtu = 4096;
    std::uint8_t active_width = 0;  // both coded as in ibv_port_attr
    std::uint8_t active_speed = 0;
    double data_rate = 0;  // bytes a second, after line coding
    PortCounters counters;
    std::shared_ptr<const EthernetAddressing> ethernet;
};

class Firmware {
public:
    virtual ~Firmware() = default;

    virtual PortInfo query_port() const = 0;
    virtual void set_port(EthernetAddressing addressing) = 0;
    // The free-running count of core clock cycles that CQE timestamps use.
    virtual std::uint64_t read_clock() const = 0;

    // Gives the adapter whole pages of host memory for its tables, which it reads when a cache misses.
    // Without them, a miss takes the time that the profile gives an idle link, and the platform does not see
    // it.
    virtual void map_icm(BusAddress /*address*/, std::uint32_t /*pages*/) {}

    virtual void sw2hw_mpt(MptEntry entry) = 0;
    // Ignores the key's tag. Returns false, and does nothing, while a window is bound to the region.
    virtual bool hw2sw_mpt(std::uint32_t key) = 0;

    virtual void sw2hw_eq(std::uint32_t eqn, const EqContext& context) = 0;
    // Chooses the EQ for everything but completions.
    virtual void map_eq(std::uint32_t eqn) = 0;

    // Destroying, resetting or resizing an object, a region included, is done once its writes in flight have
    // landed. In a Cluster that is during the call; elsewhere, see Adapter::is_command_running(). Reads in
    // flight still happen, and their data is dropped.
    virtual void sw2hw_cq(std::uint32_t cqn, const CqContext& context) = 0;
    virtual void hw2sw_cq(std::uint32_t cqn) = 0;
    virtual void modify_cq(std::uint32_t cqn, std::uint16_t count, std::uint16_t period_us) = 0;
    // Writes the resize marker into the old ring. Later CQEs go to the new one, whose
    // owner bits this command sets.
    virtual void resize_cq(std::uint32_t cqn, BusAddress ring, std::uint8_t log_size) = 0;
    virtual CqStatus query_cq(std::uint32_t cqn) const = 0;

    virtual void sw2hw_srq(std::uint32_t srqn, const SrqContext& context) = 0;
    virtual void hw2sw_srq(std::uint32_t srqn) = 0;
    // The limit event fires once, when fewer than `limit` WQEs are left; then the limit is 0.
    virtual void arm_srq(std::uint32_t srqn, std::uint16_t limit) = 0;
    virtual std::uint16_t query_srq_limit(std::uint32_t srqn) const = 0;

    // A new QP is in RESET.
    virtual void create_qp(std::uint32_t qpn, const QpContext& context) = 0;
    virtual void destroy_qp(std::uint32_t qpn) = 0;
    // Stands for RST2INIT, INIT2RTR, RTR2RTS, 2ERR, 2RST and the rest. Going to RESET clears the WQE
    // counters.
    virtual void modify_qp(std::uint32_t qpn, QpState target, const QpAttributes& attributes) = 0;
    virtual QpStatus query_qp(std::uint32_t qpn) const = 0;
    // Makes a QP in the error state look at its doorbell record now, rather than when it next would.
    [[deprecated("the adapter watches the doorbell record by itself")]] virtual void flush_late_receives(
        std::uint32_t qpn, Time posted) = 0;

    // UD QPs only. Attaching twice is attaching once. Detaching returns false if the QP was not attached.
    virtual void attach_multicast(std::uint32_t qpn, const Gid& group) = 0;
    virtual bool detach_multicast(std::uint32_t qpn, const Gid& group) = 0;
};

}  // namespace hcasim::model
