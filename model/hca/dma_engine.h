// The adapter's bus master. Reads return in the order in which they were asked for, and never pass a write.
#pragma once

#include <cstdint>
#include <functional>
#include <tlm>
#include <vector>

#include "hcasim/host_memory.h"
#include "hcasim/platform/pcie.h"
#include "hcasim/platform/pool.h"
#include "model/pcie/tlp_timing.h"
#include "model/sim/fifo.h"
#include "model/sim/module.h"

namespace hcasim::model {

struct DmaResult {
    Time issued;
    const std::uint8_t* data;  // null if the read failed
    std::uint32_t size;
};

// The objects that a write belongs to, and that must not go away before it has landed.
struct WriteOwners {
    static constexpr std::uint32_t nobody = UINT32_MAX;

    std::uint32_t qp = nobody;
    std::uint32_t cq = nobody;
    std::uint32_t region = nobody;
};

// What the probe of a write will say. Evidence is the end of the data.
struct WriteLabel {
    Stage stage;
    Block block = Block::pcie_up;
    RequestId request = RequestId::none;
    RequestId cause = RequestId::none;
    Evidence::Kind evidence = Evidence::Kind::none;
    std::uint32_t evidence_size = 0;
};

class DmaEngine final : public Module, private tlm::tlm_bw_transport_if<> {
public:
    using Callback = std::function<void(const DmaResult&)>;

    tlm::tlm_initiator_socket<> socket{"socket"};

    DmaEngine(const sc_core::sc_module_name& name, const Site& site);

    // Without a `destination`, the data is valid only during the callback.
    void read(BusAddress address, std::uint32_t size, Callback done, std::uint8_t* destination = nullptr);
    // A read of the adapter's own tables, which takes its time but carries no data.
    void read_table(std::uint32_t size, Callback done);
    void write(BusAddress address, const void* data, std::uint32_t size, const WriteOwners& owners,
               const WriteLabel& label);
    void interrupt(int vector, const WriteLabel& label);

    // When the link will have taken everything issued so far.
    Time link_free() const { return link_free_; }

    // For commands, which on a card wait for the adapter but here take no time. The first lands the writes of
    // one object at once, with those before them.
    void land_writes(std::uint32_t WriteOwners::*kind, std::uint32_t number);
    void write_at_once(BusAddress address, std::uint8_t* data, std::uint32_t size);

private:
    struct Transfer : PcieTransaction {
        std::vector<std::uint8_t> buffer;
        Time issued{};
        Time sent{};
        Time answered = never;
        std::int64_t tags = 0;
        Callback done;
        WriteOwners owners;
        WriteLabel label;
    };
    using TransferPtr = Pool<Transfer>::Handle;

    tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}

    TransferPtr make(tlm::tlm_command command, BusAddress address, std::uint32_t size, std::uint8_t* data);
    void queue_read(TransferPtr transfer, Callback done);
    Transfer& queue_write(BusAddress address, const void* data, std::uint32_t size, const WriteLabel& label);
    void send_waiting();
    void send(Transfer& transfer);
    void on_answer(Transfer& transfer, Time time);
    void retire_reads();

    TlpTiming timing_;
    Pool<Transfer> pool_;
    Fifo<TransferPtr> reads_;
    Fifo<TransferPtr> writes_;
    std::size_t unsent_reads_ = 0;  // at the end of their queues
    std::size_t unsent_writes_ = 0;
    std::int64_t free_tags_;
    const Transfer* unaccepted_ = nullptr;  // the request whose END_REQ is still to come
    Time link_free_{};
    Timer timer_;
};

}  // namespace hcasim::model
