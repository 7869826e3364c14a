// The BAR of the UAR pages with their doorbells, and the BlueFlame registers. A page reaches only the QPs and
// CQs that were given it, and a store that means nothing is ignored.
#pragma once

#include <array>
#include <cstdint>
#include <tlm>
#include <unordered_map>

#include "model/hca/completion_queues.h"
#include "model/hca/event_queues.h"
#include "model/hca/wqe_fetch.h"

namespace hcasim::model {

class Doorbells final : public Module, private tlm::tlm_fw_transport_if<> {
public:
    tlm::tlm_target_socket<> socket{"socket"};

    Doorbells(const sc_core::sc_module_name& name, const Site& site, const QpTable& qps, WqeFetch& fetch,
              CompletionQueues& cqs, EventQueues& eqs);

private:
    static constexpr std::uint32_t buffer_size = card::blueflame_half_bytes;

    struct Store {
        Time stored{};
        Time arrival{};
        std::uint64_t offset = 0;
        std::uint32_t size = 0;
        std::array<std::uint8_t, buffer_size> data{};
    };

    // Half a BlueFlame register, which a WQE may reach in pieces and in any order.
    struct Buffer {
        Time stored{};
        std::uint64_t filled = 0;  // a bit for each four bytes
        std::array<std::uint8_t, buffer_size> data{};
    };

    void b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) override;
    tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& /*phase*/,
                                       sc_core::sc_time& delay) override {
        b_transport(transaction, delay);
        return tlm::TLM_COMPLETED;
    }
    unsigned transport_dbg(tlm::tlm_generic_payload& /*transaction*/) override { return 0; }
    bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*transaction*/, tlm::tlm_dmi& /*dmi*/) override {
        return false;
    }

    void serve();

    void on_blueflame_store(std::uint32_t uar, const Store& store);
    QueuePair* find_qp(std::uint32_t uar, std::uint32_t qpn, Time stored) const;

    const Family& family_;
    const QpTable& qps_;
    WqeFetch& fetch_;
    CompletionQueues& cqs_;
    EventQueues& eqs_;
    Pool<Store> pool_;
    Fifo<Pool<Store>::Handle> stores_;
    std::unordered_map<std::uint64_t, Buffer> buffers_;
    Timer timer_;
};

}  // namespace hcasim::model
