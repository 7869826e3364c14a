// One opening of the device: its doorbells, and what its queues share.
#pragma once

#include <infiniband/verbs.h>
#include <rdma/mlx4-abi.h>

#include <cstdint>

#include "hcasim/mlx4/doorbell.h"
#include "provider/doorbell_record.h"
#include "provider/mapping.h"
#include "provider/number_table.h"
#include "provider/ordering.h"

namespace hcasim::provider {

struct UserQp;
class UserSrq;

class UserContext {
public:
    UserContext(int command_fd, const mlx4_ib_alloc_ucontext_resp& offer);

    std::uint32_t cqe_size() const { return cqe_size_; }
    RecordPool& records() { return records_; }
    NumberTable<UserQp>& qps() { return qps_; }
    NumberTable<UserSrq>& xrc_srqs() { return xrc_srqs_; }
    bool offers_extended_post_send() const { return offers_extended_post_send_; }
    bool is_ethernet() const { return is_ethernet_; }

    // In cycles of the adapter's clock, as CQE timestamps are.
    std::uint64_t read_clock() const;

    // A SendDoorbell or a CqDoorbell. The adapter sees all earlier stores first.
    template <typename Doorbell>
    void ring(const Doorbell& doorbell) {
        order_stores_for_device();
        store_whole(uar_.data() + Doorbell::offset, doorbell);
    }

    // The largest WQE that BlueFlame can carry, or 0 if it is not to be used.
    std::uint32_t blueflame_bytes() const {
        return allows_blueflame && !on_kernel_path ? blueflame_bytes_ : 0;
    }
    void write_blueflame(const void* wqe, std::uint32_t size);

    // As <hcasim/dv.h> sets them.
    bool on_kernel_path = false;
    bool allows_blueflame = true;

private:
    std::uint32_t cqe_size_;
    RecordPool records_;
    bool offers_extended_post_send_;
    bool is_ethernet_;
    NumberTable<UserQp> qps_;
    NumberTable<UserSrq> xrc_srqs_;
    Mapping uar_;
    Mapping clock_page_;
    Mapping blueflame_page_;
    std::uint32_t blueflame_bytes_;
    std::uint32_t blueflame_offset_ = 0;
    SpinLock blueflame_lock_;
};

}  // namespace hcasim::provider
