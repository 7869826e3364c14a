// Two QPs on two adapters, on InfiniBand or Ethernet, whose attributes a case may spoil before it connects
// them.
#pragma once

#include <string>
#include <vector>

#include "test/kit/guest.h"
#include "test/kit/queue_pair.h"

namespace guest {

// The status of a completion that did not come.
inline constexpr int silence = -1;

struct End {
    End(int adapter, ibv_qp_type type, std::uint32_t max_sge);

    void go_to(ibv_qp_state goal) const;
    ibv_sge range(std::uint32_t length) const;
    void receive(ibv_sge piece) const;
    void post(ibv_send_wr request) const;
    // Waits for up to 5 s.
    int status() const;
    // Those that are not 0, as `name`.COUNTER.
    void report_counters(const std::string& name) const;

    std::vector<std::uint8_t> buffer = std::vector<std::uint8_t>(1 << 16);
    ibv_context* context = nullptr;
    ibv_pd* pd = nullptr;
    ibv_cq* cq = nullptr;
    ibv_mr* mr = nullptr;
    ibv_qp* qp = nullptr;
    ibv_qp_attr attributes{};
};

struct Ends {
    explicit Ends(ibv_qp_type type = IBV_QPT_RC, std::uint32_t max_sge = 2);
    // Reports the counters of both.
    ~Ends();

    void connect() const;
    // Signalled, from near to far. Its one SGE is the first of `pieces`.
    ibv_send_wr request(ibv_wr_opcode opcode, std::uint32_t length = 8);
    // Posts it at the near end, and reports its status.
    void run(const ibv_send_wr& request) const;
    // Likewise, and reports the status of the receive that it gives the far end.
    void run_into(const ibv_send_wr& request, ibv_sge receive) const;

    End near;
    End far;
    std::vector<ibv_sge> pieces = std::vector<ibv_sge>(32);
};

}  // namespace guest
