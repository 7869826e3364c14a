// An mlx5's doorbell says where the latest WQE ends, so the adapter reads just what was posted, with several
// reads at once.
#pragma once

#include "model/hca/wqe_fetch.h"

namespace hcasim::model {

class IndexedReader final : public SendRingReader {
public:
    IndexedReader(WqeFetch& fetch, const config::HcaParameters& hca) : fetch_(fetch), hca_(hca) {}

    std::uint32_t on_doorbell(QueuePair& qp, const WqeHead& rung) override;
    std::uint32_t on_unused_copy(QueuePair& qp, const WqeHead& copy) override {
        return on_doorbell(qp, copy);
    }
    bool is_next(const QueuePair& qp, const WqeHead& copy) const override {
        return qp.fetch.rung_slot == qp.fetch.next_slot &&
               copy.counter == static_cast<std::uint16_t>(qp.fetch.next_slot);
    }
    void resume(QueuePair& qp) override;
    SendRequest* on_read(const RingRead& asked, const DmaResult& read) override;

private:
    WqeFetch& fetch_;
    const config::HcaParameters& hca_;
};

}  // namespace hcasim::model
