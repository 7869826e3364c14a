// One adapter's PCIe link, and the root complex at its far end. Everything that goes upstream reaches memory
// in the order in which it was sent, so data precedes its CQE, and a CQE its interrupt.
#pragma once

#include <cstdint>
#include <functional>
#include <tlm>

#include "hcasim/host_memory.h"
#include "hcasim/platform/pcie.h"
#include "model/pcie/store_queue.h"
#include "model/pcie/tlp_timing.h"
#include "model/pcie/watched_words.h"
#include "model/sim/fifo.h"
#include "model/sim/module.h"

namespace hcasim::model {

class PcieLink final : public Module, private tlm::tlm_fw_transport_if<>, private tlm::tlm_bw_transport_if<> {
public:
    tlm::tlm_initiator_socket<> mmio{"mmio"};
    tlm::tlm_target_socket<> dma{"dma"};

    PcieLink(const sc_core::sc_module_name& name, const Site& site, HostMemory& memory,
             WatchedWords& watched);

    StoreQueue& stores() { return stores_; }
    void on_interrupt(std::function<void(int vector)> handler) { interrupt_ = std::move(handler); }

    Time next_arrival() const { return landings_.empty() ? never : landings_.front(); }
    // The least time from the adapter's issuing a write to its landing.
    static Time least_write_latency(const config::Parameters& parameters);

private:
    struct Access {
        Time time{};
        Time detour{};  // between sockets, each way
        tlm::tlm_generic_payload* transaction = nullptr;
        bool landed = false;  // early, for a command
    };

    tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    unsigned transport_dbg(tlm::tlm_generic_payload& transaction) override;
    void b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) override;
    bool get_direct_mem_ptr(tlm::tlm_generic_payload& /*transaction*/, tlm::tlm_dmi& /*dmi*/) override {
        return false;
    }
    tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& /*transaction*/, tlm::tlm_phase& /*phase*/,
                                       sc_core::sc_time& /*delay*/) override {
        return tlm::TLM_COMPLETED;
    }
    void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}

    void queue_access(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay);
    // False if the answer is due at once.
    bool hold_watch(tlm::tlm_generic_payload& transaction);
    void serve_command(tlm::tlm_generic_payload& transaction, std::uint64_t last_write);
    void answer(tlm::tlm_generic_payload& transaction, Time time);
    Time send_store(const StoreQueue::Store& store);
    void serve_next_access();
    void carry_out(tlm::tlm_generic_payload& transaction);
    Time detour_for(const tlm::tlm_generic_payload& transaction) const;
    Time send_down(const Stage& stage, Time ready, Time duration, std::uint32_t bytes);

    HostMemory& memory_;
    WatchedWords& watched_;
    TlpTiming timing_;
    std::function<void(int)> interrupt_;

    StoreQueue stores_;
    PcieTransaction store_transaction_;
    Time last_store_arrival_{};
    Time down_free_{};

    Fifo<Access> accesses_;
    Fifo<Time> landings_;  // of the writes among them
    Timer access_timer_;
    Time up_free_{};
};

}  // namespace hcasim::model
