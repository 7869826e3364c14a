// One RC queue pair with all that it needs, and ways to connect two.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <string>

#include "test/kit/guest.h"
#include "test/kit/queue_pair.h"

namespace guest {

struct EndpointOptions {
    int cq_entries = 1024;
    std::uint32_t max_inline = 64;
    std::uint32_t max_sge = 1;
    bool has_channel = false;
    std::uint8_t rnr_retries = 7;
};

class Endpoint {
public:
    static constexpr std::size_t buffer_size = 1 << 16;

    struct Address {
        std::uint16_t lid = 0;
        std::uint32_t qpn = 0;
        std::uint32_t rkey = 0;
        std::uint64_t buffer = 0;
    };

    explicit Endpoint(const EndpointOptions& wanted = {});
    ~Endpoint();
    Endpoint(const Endpoint&) = delete;
    Endpoint& operator=(const Endpoint&) = delete;

    // Another QP on the same PD and CQ, in the state INIT.
    ibv_qp* make_qp(std::uint32_t sends, std::uint32_t receives) const;

    Address address() const;
    void connect(const Address& remote);
    // Connects over TCP: as the server if `server` is empty. Both ends are ready when it returns.
    void meet(const std::string& server);
    // These two use the connection that meet() made.
    Address exchange(Address own) const;
    // Returns once the other end has called it too.
    void barrier() const;

    void post_receive(std::size_t offset = 0, std::uint32_t size = 64) const;
    // Signalled, between the same offsets of the two buffers.
    void post(ibv_wr_opcode opcode, std::size_t offset = 0, std::uint32_t size = 8, unsigned flags = 0) const;
    ibv_wc await() const;
    void await_success() const;

    EndpointOptions options;
    ibv_context* context = nullptr;
    ibv_pd* pd = nullptr;
    ibv_comp_channel* channel = nullptr;
    ibv_cq* cq = nullptr;
    ibv_qp* qp = nullptr;
    std::uint8_t* buffer = nullptr;
    ibv_mr* mr = nullptr;
    Address peer;

private:
    int socket_ = -1;
};

// Two endpoints on the process's own adapter.
struct Loopback {
    explicit Loopback(const EndpointOptions& options = {}) : near(options), far(options) {
        near.connect(far.address());
        far.connect(near.address());
    }

    Endpoint near;
    Endpoint far;
};

// A request for the start of the peer's buffer, with no data and no flags yet.
ibv_send_wr aimed_at(const Endpoint::Address& peer, ibv_wr_opcode opcode);
bool takes_receive(ibv_wr_opcode opcode);
void post_on(ibv_qp* qp, ibv_send_wr& request);

}  // namespace guest
