// An mlx4's doorbell carries no index, so each is answered with a read, even if an earlier one has brought
// its WQE. Further reads follow, one at a time, until an owner bit says stop.
#pragma once

#include "model/hca/wqe_fetch.h"

namespace hcasim::model {

class OwnerBitReader final : public SendRingReader {
public:
    OwnerBitReader(WqeFetch& fetch, const config::HcaParameters& hca) : fetch_(fetch), hca_(hca) {}

    std::uint32_t on_doorbell(QueuePair& qp, const WqeHead& rung) override;
    std::uint32_t on_unused_copy(QueuePair& qp, const WqeHead& copy) override;
    bool is_next(const QueuePair& qp, const WqeHead& copy) const override {
        return copy.counter == static_cast<std::uint16_t>(qp.fetch.next_wqe);
    }
    void resume(QueuePair& qp) override;
    SendRequest* on_read(const RingRead& asked, const DmaResult& read) override;

private:
    void read_ring(QueuePair& qp, std::uint32_t first, std::uint32_t bytes, bool reads_on);

    WqeFetch& fetch_;
    const config::HcaParameters& hca_;
};

}  // namespace hcasim::model
