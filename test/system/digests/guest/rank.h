// One node's part in a workload. What the C library and libibverbs do while a program sets up differs between
// their releases, so no workload may inherit a time from that: all start their traffic at fixed moments.
#pragma once

#include <cstdint>
#include <string>

#include "test/kit/endpoint.h"
#include "test/kit/queue_pair.h"

namespace guest {

// On the monotonic clock, which shows 1000 s when a run starts.
inline constexpr std::int64_t starting_line_ns = 1'002'000'000'000;

// Sleeps until that long after the starting line.
void await_line(std::int64_t later_ns = 0);
// Ends the program once all nodes have fallen quiet, and leaves its objects for the exit to release.
[[noreturn]] void finish();
void pin_to_core(int core);

// Nodes 0 and 1 are partners, as are 2 and 3, and so on. The even one leads.
class Rank : public Endpoint {
public:
    // The nodes leave each other's addresses in `directory`.
    explicit Rank(std::string directory, const EndpointOptions& wanted = {});

    bool leads() const { return node % 2 == 0; }
    int partner() const { return node ^ 1; }

    // Every node calls this as often as the others. Makes `other` the peer, and returns the number it offers.
    std::uint32_t trade(std::uint32_t number, int other);
    // A new QP, connected to the one that the partner makes in the same call.
    ibv_qp* connected_qp(ibv_qp_type type = IBV_QPT_RC, ibv_srq* srq = nullptr);

    // Signalled, between the starts of the two buffers. It is valid until the next call.
    ibv_send_wr& request(ibv_wr_opcode opcode, std::uint32_t size, unsigned flags = 0);
    void receive_on(ibv_qp* target, int count = 1) const;
    void receive_on(ibv_srq* target, int count) const;
    // Posts receives at a fixed moment before the starting line.
    template <typename Queue>
    void stock(Queue* target, int count) const {
        await_line(-100'000);
        receive_on(target, count);
    }
    // Polls without a pause, or with a short sleep between polls if NAP_BETWEEN_POLLS is set.
    ibv_wc_status await_status() const;
    void await_successes(int count) const;
    // Posts the request and waits for it if this node leads. Otherwise waits for what it consumes.
    void carry(ibv_qp* over, ibv_send_wr& sent) const;

    int node;
    std::uint32_t partner_qpn = 0;  // of the latest connected_qp()

private:
    std::string directory_;
    int trades_ = 0;
    ibv_sge piece_{};
    ibv_send_wr request_{};
};

}  // namespace guest
