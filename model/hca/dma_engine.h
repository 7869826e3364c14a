// The adapter's bus master. Reads return in the order in which they were asked for, and never pass a write.
#pragma once

#include <cstdint>
#include <functional>
#include <tlm>
#include <unordered_map>
#include <vector>

#include "hcasim/host_memory.h"
#include "hcasim/platform/pcie.h"
#include "hcasim/platform/pool.h"
#include "model/pcie/tlp_timing.h"
#include "model/sim/fifo.h"
#include "model/sim/initiator.h"
#include "model/sim/module.h"

namespace hcasim::model {

struct DmaResult {
    Time issued;
    const std::uint8_t* data;  // null if the read failed
    std::uint32_t size;
    Time answered{};           // this and the next for a watch only
    bool is_changing = false;  // the host says that the word has changed, or is about to
};

// The objects that a write belongs to, and that must not go away before it has landed.
struct WriteOwners {
    using Kind = std::uint32_t WriteOwners::*;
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
    // A read of the adapter's own tables, whose data is not used. If the platform has given them no memory,
    // it takes the time of an idle link without crossing it.
    void read_table(std::uint64_t offset, std::uint32_t size, Callback done);
    void place_tables(BusAddress address, std::uint64_t size);
    // A read that holds up no other, as the host may keep it for as long as the word stays the same.
    void watch(BusAddress address, std::uint32_t size, Callback done);
    void write(BusAddress address, const void* data, std::uint32_t size, const WriteOwners& owners,
               const WriteLabel& label);
    void interrupt(BusAddress address, std::uint32_t message, const WriteLabel& label);

    // When the link will have taken everything issued so far.
    Time link_free() const { return initiator_.free(); }

    // For firmware commands. The first waits until the writes of one object have landed.
    void await_writes(WriteOwners::Kind kind, std::uint32_t number);
    void end_watch(BusAddress address);
    void write_for_command(BusAddress address, const void* data, std::uint32_t size);
    bool serves_command() const { return command_transfers_ > 0 || now() < commands_served_at_; }
    const sc_core::sc_event& command_served() const { return command_served_; }

private:
    using Purpose = PcieExtension::Purpose;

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
    void send_aside(TransferPtr transfer, Purpose purpose);
    void send_waiting();
    Time idle_read_time(std::uint32_t size) const;
    void send(Transfer& transfer);
    void on_answer(Transfer& transfer, Time time);
    void on_write_answered(const Transfer& write);
    void on_aside_answered(const Transfer& answered);
    void retire_reads();

    TlpTiming timing_;
    Pool<Transfer> pool_;
    Fifo<TransferPtr> reads_;
    Fifo<TransferPtr> writes_;
    std::unordered_map<const Transfer*, TransferPtr> aside_;  // those of commands and watches, in no order
    std::size_t unsent_reads_ = 0;                            // at the end of their queue
    Fifo<Transfer*> unsent_others_;
    std::int64_t free_tags_;
    std::uint64_t writes_made_ = 0;
    BusAddress tables_ = 0;
    std::uint64_t table_bytes_ = 0;
    std::size_t command_transfers_ = 0;
    Time commands_served_at_{};
    sc_core::sc_event command_served_;
    Timer timer_;
    Initiator initiator_{timer_};
};

}  // namespace hcasim::model
