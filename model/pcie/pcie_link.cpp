#include "model/pcie/pcie_link.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace hcasim::model {

namespace {

constexpr std::uint32_t combined_store_size = 64;
constexpr std::uint32_t single_store_size = 8;

using Purpose = PcieExtension::Purpose;

const PcieExtension& extension_of(const tlm::tlm_generic_payload& transaction) {
    static const PcieExtension plain;
    const auto* extension = transaction.get_extension<PcieExtension>();
    return extension != nullptr ? *extension : plain;
}

}  // namespace

PcieLink::PcieLink(const sc_core::sc_module_name& name, const Site& site, HostMemory& memory,
                   WatchedWords& watched)
    : Module(name, site, Block::pcie_up),
      memory_(memory),
      watched_(watched),
      timing_(site.parameters.pcie),
      stores_(site.scheduler, [this](const StoreQueue::Store& store) { return send_store(store); }),
      access_timer_(site.scheduler, [this] { serve_next_access(); }) {
    mmio.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
    dma.bind(static_cast<tlm::tlm_fw_transport_if<>&>(*this));
}

Time PcieLink::least_write_latency(const config::Parameters& parameters) {
    return TlpTiming(parameters.pcie).write_time(1) + parameters.pcie.latency +
           parameters.host.memory_latency + parameters.pcie.write_commit;
}

Time PcieLink::send_store(const StoreQueue::Store& store) {
    const config::PcieParameters& pcie = parameters().pcie;
    Time on_link = timing_.store_time(store.size, combined_store_size);
    Time duration = on_link;
    if (!pcie.write_combining) {
        const std::uint32_t gaps = (store.size - 1) / single_store_size;
        on_link = timing_.store_time(store.size, single_store_size);
        duration = std::max(on_link, gaps * pcie.uncombined_store);
    } else if (const Time lines = store.size / combined_store_size * pcie.combined_line; lines > Time{}) {
        duration = std::max(on_link, lines);
        trace(resource(Block::pcie_down, 1), stage::combined_lines, RequestId::none,
              {store.time, now(), now() + lines}, store.size);
    }

    // A store passes the completions that wait for the link, all but the one that is on it. Their times are
    // already fixed, so later completions make up for the time that it takes.
    const Time held_up = std::clamp(down_free_ - now(), Time{}, timing_.longest_completion());
    send_down(stage::mmio_tlps, now(), on_link, store.size);
    last_store_arrival_ =
        std::max(last_store_arrival_, now() + std::max(duration, held_up + on_link) + pcie.latency);

    auto delay = Scheduler::delay_until(last_store_arrival_);
    store_transaction_.prepare(tlm::TLM_WRITE_COMMAND, store.offset, store.data->data(), store.size);
    store_transaction_.pcie().stored = store.time;
    mmio->b_transport(store_transaction_, delay);
    return duration;
}

// Returns when the last byte reaches the adapter.
Time PcieLink::send_down(const Stage& stage, Time ready, Time duration, std::uint32_t bytes) {
    const Time started = std::max(ready, down_free_);
    down_free_ = started + duration;
    trace(resource(Block::pcie_down), stage, RequestId::none, {ready, started, down_free_}, bytes);
    return down_free_ + parameters().pcie.latency;
}

tlm::tlm_sync_enum PcieLink::nb_transport_fw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                             sc_core::sc_time& delay) {
    if (phase != tlm::BEGIN_REQ) {
        return tlm::TLM_COMPLETED;
    }
    const PcieExtension& extension = extension_of(transaction);
    if (extension.purpose == Purpose::command) {
        serve_command(transaction, extension.write_number);
        return tlm::TLM_COMPLETED;
    }
    phase = tlm::END_REQ;
    if (extension.purpose == Purpose::watch) {
        return hold_watch(transaction) ? tlm::TLM_UPDATED : tlm::TLM_COMPLETED;
    }
    queue_access(transaction, delay);
    return tlm::TLM_UPDATED;
}

// A watch stands for polls that would find nothing, and takes none of the link's time.
bool PcieLink::hold_watch(tlm::tlm_generic_payload& transaction) {
    transaction.get_extension<PcieExtension>()->is_changing = true;
    transaction.set_response_status(tlm::TLM_OK_RESPONSE);
    const std::function<void()> wake = [this, &transaction] { answer(transaction, now()); };
    const HostMemory::Outlook outlook = memory_.watch(transaction.get_address(), wake);
    if (outlook == HostMemory::Outlook::unknown) {
        watched_.watch(memory_, transaction.get_address(), wake);
    }
    return outlook != HostMemory::Outlook::changing;
}

// A command has a fixed cost, which its caller pays afterwards. So what it waits for happens at once.
void PcieLink::serve_command(tlm::tlm_generic_payload& transaction, std::uint64_t last_write) {
    for (std::size_t index = 0; index < accesses_.size() && last_write > 0; ++index) {
        Access& access = accesses_[index];
        const PcieExtension& earlier = extension_of(*access.transaction);
        if (access.transaction->is_write() && earlier.write_number <= last_write && !earlier.interrupt &&
            !std::exchange(access.landed, true)) {
            carry_out(*access.transaction);
        }
    }
    watched_.release(memory_, transaction.get_address());
    carry_out(transaction);
}

void PcieLink::queue_access(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) {
    const bool write = transaction.is_write();
    const std::uint32_t bytes = transaction.get_data_length();
    const Time ready = Scheduler::time_after(delay);
    const Time started = std::max(ready, up_free_);
    up_free_ = started + (write ? timing_.write_time(bytes) : timing_.read_request_time(bytes));
    trace(write ? stage::write_tlps : stage::read_tlps, RequestId::none, {ready, started, up_free_}, bytes);

    const Time detour = detour_for(transaction);
    Time time = up_free_ + parameters().pcie.latency + parameters().host.memory_latency + detour +
                (write ? parameters().pcie.write_commit : Time{});
    if (accesses_.empty()) {
        access_timer_.fire_by(time);
    } else {
        time = std::max(time, accesses_.back().time);
    }
    accesses_.push({time, detour, &transaction});
    if (write) {
        landings_.push(time);
    }
    delay = Scheduler::delay_until(up_free_);
}

Time PcieLink::detour_for(const tlm::tlm_generic_payload& transaction) const {
    const config::HostParameters& host = parameters().host;
    const PcieExtension& extension = extension_of(transaction);
    const bool remote = host.numa_nodes > 1 && extension.purpose != Purpose::table && !extension.interrupt &&
                        memory_.numa_node(transaction.get_address()) != host.adapter_numa_node;
    return remote ? host.numa_distance / 2 : Time{};
}

void PcieLink::serve_next_access() {
    const Access access = accesses_.pop();
    if (!accesses_.empty()) {
        access_timer_.fire_by(accesses_.front().time);
    }
    tlm::tlm_generic_payload& transaction = *access.transaction;
    const std::uint32_t bytes = transaction.get_data_length();
    Time answered = now();
    if (transaction.is_write()) {
        landings_.pop();
    } else {
        answered =
            send_down(stage::completion_tlps, now() + access.detour, timing_.completion_time(bytes), bytes);
    }
    if (!access.landed) {
        carry_out(transaction);
    }
    answer(transaction, answered);
}

void PcieLink::answer(tlm::tlm_generic_payload& transaction, Time time) {
    tlm::tlm_phase phase = tlm::BEGIN_RESP;
    auto delay = Scheduler::delay_until(time);
    dma->nb_transport_bw(transaction, phase, delay);
}

// The root complex takes interrupts itself, and keeps the pages of the adapter's tables out of HostMemory.
void PcieLink::carry_out(tlm::tlm_generic_payload& transaction) {
    const PcieExtension& extension = extension_of(transaction);
    const BusAddress address = transaction.get_address();
    bool backed = true;
    if (extension.interrupt) {
        int vector = 0;
        std::memcpy(&vector, transaction.get_data_ptr(), sizeof vector);
        if (interrupt_) {
            interrupt_(vector);
        }
    } else if (transaction.is_read() && extension.purpose != Purpose::table) {
        backed = memory_.read(address, transaction.get_data_ptr(), transaction.get_data_length());
    } else if (transaction.is_write()) {
        backed = memory_.write(address, transaction.get_data_ptr(), transaction.get_data_length());
    }
    transaction.set_response_status(backed ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

unsigned PcieLink::transport_dbg(tlm::tlm_generic_payload& transaction) {
    carry_out(transaction);
    return transaction.is_response_ok() ? transaction.get_data_length() : 0;
}

// For loosely timed masters, which meet no contention.
void PcieLink::b_transport(tlm::tlm_generic_payload& transaction, sc_core::sc_time& delay) {
    carry_out(transaction);
    const Time round_trip = 2 * parameters().pcie.latency + parameters().host.memory_latency;
    delay = Scheduler::delay_until(Scheduler::time_after(delay) + round_trip);
}

}  // namespace hcasim::model
