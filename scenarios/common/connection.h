// An RC connection between two hosts, in plain libibverbs, over InfiniBand or RoCE. This file and
// connection.cpp need nothing else, so copy them freely. Every failure throws std::runtime_error.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace scenario {

template <typename Object>
using Owned = std::unique_ptr<Object, int (*)(Object*)>;

// Throws, with errno's text, unless the call succeeded.
void check(bool succeeded, const char* call);
// For the verbs that return 0 or an error number.
void check_verb(int error, const char* verb);

std::int64_t now_ns();

// The other host, reached by TCP.
class Peer {
public:
    static constexpr int default_port = 18515;

    // Connects to `server`, or waits for a client if that is empty.
    explicit Peer(const std::string& server, int port = default_port);
    Peer(const Peer&) = delete;
    Peer& operator=(const Peer&) = delete;
    ~Peer();

    void send(const std::string& line) const;
    std::string receive() const;
    // Returns once the other host has called it too.
    void barrier() const;

private:
    int socket_ = -1;
};

// The names of the devices that have an active port.
std::vector<std::string> active_devices();

// A device, its first active port, and a protection domain.
struct Device {
    // By default the first active device and, on RoCE, the GID that is most likely to be routable.
    explicit Device(const std::string& name = "", int wanted_gid_index = -1);

    Owned<ibv_context> context{nullptr, ibv_close_device};
    Owned<ibv_pd> pd{nullptr, ibv_dealloc_pd};
    ibv_device_attr limits{};
    std::uint8_t port_number = 0;
    ibv_port_attr port{};
    int gid_index = 0;
};

// Fresh, zeroed pages that both hosts may read and write.
class Buffer {
public:
    Buffer(const Device& device, std::size_t size);
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer();

    std::uint8_t* data() const { return static_cast<std::uint8_t*>(region_->addr); }
    std::size_t size() const { return region_->length; }
    std::uint32_t rkey() const { return region_->rkey; }
    ibv_sge sge(std::size_t offset, std::uint32_t length) const {
        return {reinterpret_cast<std::uintptr_t>(data() + offset), length, region_->lkey};
    }

private:
    ibv_mr* region_ = nullptr;
};

struct QueueOptions {
    std::uint32_t sends = 128;
    std::uint32_t receives = 1;
    std::uint32_t sges = 1;
    std::uint32_t inline_bytes = 0;
    ibv_comp_channel* channel = nullptr;
    int completion_vector = 0;
};

// As ibv_qp_attr has them.
struct Retries {
    std::uint8_t timeout = 18;  // about a second
    std::uint8_t retry_cnt = 7;
    std::uint8_t min_rnr_timer = 1;  // 10 us
    std::uint8_t rnr_retry = 7;      // for ever
};

// What another host must know to reach a QP, and a buffer behind it.
struct Endpoint {
    Endpoint(const Device& device, const ibv_qp& qp, const Buffer& offered);
    // Takes what text() has made.
    explicit Endpoint(const std::string& text);

    std::string text() const;
    ibv_ah_attr path_from(const Device& device) const;

    std::uint16_t lid = 0;
    ibv_gid gid{};
    std::uint32_t qpn = 0;
    int mtu = 0;    // as ibv_mtu has it
    int reads = 0;  // that may be in flight
    std::uint64_t address = 0;
    std::uint32_t rkey = 0;
};

inline constexpr std::uint32_t datagram_qkey = 0x1234;

// A QP of any transport, in INIT. `wanted` receives what was granted.
Owned<ibv_qp> make_qp(const Device& device, ibv_qp_init_attr& wanted);
// Takes it on to RTS. A UD QP makes no use of `other`.
void make_ready(const Device& device, ibv_qp& qp, const Endpoint& other, const Retries& retries = {});
// Returns how many completions it took. All of them are successes.
int poll_successes(ibv_cq& cq, ibv_wc* completions, int capacity);

// An RC QP, and one CQ for both of its queues.
class Connection {
public:
    explicit Connection(const Device& device, const QueueOptions& options = {});

    // Both hosts call it, and each offers the other a buffer. Either may post when it returns.
    void connect(const Peer& peer, const Buffer& offered, const Retries& retries = {});

    // A request for `count` SGEs. A READ or WRITE aims at `offset` in the other host's buffer.
    ibv_send_wr request(ibv_wr_opcode opcode, ibv_sge* sges, int count, unsigned flags,
                        std::size_t offset = 0) const;
    void post(ibv_send_wr& first) const;
    void post_receive(ibv_sge sge, std::uint64_t id = 0) const;
    int poll(ibv_wc* completions, int capacity) const { return poll_successes(*cq, completions, capacity); }
    // Spins until there is one.
    ibv_wc await() const;

    Owned<ibv_cq> cq{nullptr, ibv_destroy_cq};
    Owned<ibv_qp> qp{nullptr, ibv_destroy_qp};
    ibv_qp_cap granted{};
    std::uint64_t remote_address = 0;
    std::uint32_t remote_key = 0;

private:
    const Device& device_;
};

}  // namespace scenario
