#include "model/hca/dma_engine.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace hcasim::model {

DmaEngine::DmaEngine(const sc_core::sc_module_name& name, const Site& site)
    : Module(name, site, Block::pcie_up),
      timing_(site.parameters.pcie),
      free_tags_(site.parameters.pcie.read_tags),
      timer_(site.scheduler, [this] { retire_reads(); }) {
    socket.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
}

DmaEngine::TransferPtr DmaEngine::make(tlm::tlm_command command, BusAddress address, std::uint32_t size,
                                       std::uint8_t* data) {
    TransferPtr transfer = pool_.take();
    if (data == nullptr && transfer->buffer.size() < size) {
        transfer->buffer.resize(size);
    }
    transfer->prepare(command, address, data != nullptr ? data : transfer->buffer.data(), size);
    transfer->issued = now();
    transfer->answered = never;
    return transfer;
}

void DmaEngine::read(BusAddress address, std::uint32_t size, Callback done, std::uint8_t* destination) {
    queue_read(make(tlm::TLM_READ_COMMAND, address, size, destination), std::move(done));
}

void DmaEngine::read_table(std::uint64_t offset, std::uint32_t size, Callback done) {
    const BusAddress address = table_bytes_ > 0 ? tables_ + offset % table_bytes_ : 0;
    TransferPtr transfer = make(tlm::TLM_READ_COMMAND, address, size, nullptr);
    transfer->pcie().purpose = Purpose::table;
    queue_read(std::move(transfer), std::move(done));
}

void DmaEngine::place_tables(BusAddress address, std::uint64_t size) {
    tables_ = address;
    table_bytes_ = size;
}

void DmaEngine::watch(BusAddress address, std::uint32_t size, Callback done) {
    TransferPtr transfer = make(tlm::TLM_READ_COMMAND, address, size, nullptr);
    transfer->done = std::move(done);
    send_aside(std::move(transfer), Purpose::watch);
}

void DmaEngine::queue_read(TransferPtr transfer, Callback done) {
    tally(&Activity::dma_reads);
    transfer->done = std::move(done);
    transfer->tags = std::min<std::int64_t>(timing_.read_requests(transfer->get_data_length()),
                                            parameters().pcie.read_tags);
    reads_.push(std::move(transfer));
    ++unsent_reads_;
    send_waiting();
}

void DmaEngine::write(BusAddress address, const void* data, std::uint32_t size, const WriteOwners& owners,
                      const WriteLabel& label) {
    queue_write(address, data, size, label).owners = owners;
    send_waiting();
}

void DmaEngine::interrupt(BusAddress address, std::uint32_t message, const WriteLabel& label) {
    queue_write(address, &message, sizeof message, label).pcie().interrupt = true;
    send_waiting();
}

DmaEngine::Transfer& DmaEngine::queue_write(BusAddress address, const void* data, std::uint32_t size,
                                            const WriteLabel& label) {
    TransferPtr transfer = make(tlm::TLM_WRITE_COMMAND, address, size, nullptr);
    std::memcpy(transfer->buffer.data(), data, size);
    transfer->owners = {};
    transfer->label = label;
    transfer->pcie().write_number = ++writes_made_;
    unsent_others_.push(transfer.get());
    writes_.push(std::move(transfer));
    return *writes_.back();
}

// A read cannot pass a write, so its answer proves that the write has landed.
void DmaEngine::await_writes(WriteOwners::Kind kind, std::uint32_t number) {
    for (std::size_t count = writes_.size(); count > 0; --count) {
        if (Transfer& write = *writes_[count - 1]; write.owners.*kind == number) {
            TransferPtr flush = make(tlm::TLM_READ_COMMAND, write.get_address(), 1, nullptr);
            flush->pcie().write_number = write.pcie().write_number;
            send_aside(std::move(flush), Purpose::command);
            return;
        }
    }
}

// Nor can it pass an earlier read of the same word.
void DmaEngine::end_watch(BusAddress address) {
    send_aside(make(tlm::TLM_READ_COMMAND, address, 1, nullptr), Purpose::command);
}

void DmaEngine::write_for_command(BusAddress address, const void* data, std::uint32_t size) {
    TransferPtr transfer = make(tlm::TLM_WRITE_COMMAND, address, size, nullptr);
    std::memcpy(transfer->buffer.data(), data, size);
    send_aside(std::move(transfer), Purpose::command);
}

void DmaEngine::send_aside(TransferPtr transfer, Purpose purpose) {
    transfer->pcie().purpose = purpose;
    if (purpose == Purpose::command) {
        ++command_transfers_;
        command_served_.cancel();
    }
    unsent_others_.push(transfer.get());
    aside_.emplace(unsent_others_.back(), std::move(transfer));
    send_waiting();
}

// Writes may pass reads that wait for a tag.
void DmaEngine::send_waiting() {
    while (initiator_.may_send()) {
        if (!unsent_others_.empty()) {
            send(*unsent_others_.pop());
        } else if (unsent_reads_ > 0 && reads_[reads_.size() - unsent_reads_]->tags <= free_tags_) {
            Transfer& read = *reads_[reads_.size() - unsent_reads_--];
            free_tags_ -= read.tags;
            send(read);
        } else {
            return;
        }
    }
}

Time DmaEngine::idle_read_time(std::uint32_t size) const {
    return timing_.read_request_time(size) + 2 * parameters().pcie.latency +
           parameters().host.memory_latency + timing_.completion_time(size);
}

void DmaEngine::send(Transfer& transfer) {
    transfer.sent = std::max(now(), link_free());
    if (transfer.pcie().purpose == Purpose::table && table_bytes_ == 0) {
        on_answer(transfer, transfer.sent + idle_read_time(transfer.get_data_length()));
    } else if (const std::optional<Time> answered = initiator_.send(*socket[0], transfer, transfer.sent)) {
        on_answer(transfer, *answered);
    }
}

tlm::tlm_sync_enum DmaEngine::nb_transport_bw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                              sc_core::sc_time& delay) {
    const std::optional<Time> answered = initiator_.hear(transaction, phase, delay);
    if (!answered) {
        return tlm::TLM_ACCEPTED;
    }
    on_answer(static_cast<Transfer&>(transaction), *answered);
    return tlm::TLM_COMPLETED;
}

void DmaEngine::on_answer(Transfer& transfer, Time time) {
    transfer.answered = time;
    const Purpose purpose = transfer.pcie().purpose;
    if (purpose == Purpose::command || purpose == Purpose::watch) {
        on_aside_answered(transfer);
    } else if (transfer.is_write()) {
        on_write_answered(transfer);
    } else {
        timer_.fire_by(reads_.front()->answered);
    }
}

void DmaEngine::on_aside_answered(const Transfer& answered) {
    const TransferPtr transfer = std::move(aside_.extract(&answered).mapped());
    if (transfer->pcie().purpose == Purpose::watch) {
        std::exchange(transfer->done, nullptr)(
            {transfer->issued, transfer->is_response_ok() ? transfer->get_data_ptr() : nullptr,
             transfer->get_data_length(), transfer->answered, transfer->pcie().is_changing});
        return;
    }
    commands_served_at_ = std::max(commands_served_at_, transfer->answered);
    if (--command_transfers_ == 0) {
        command_served_.notify(Scheduler::delay_until(commands_served_at_));
    }
}

void DmaEngine::on_write_answered(const Transfer& write) {
    if (tracing()) {
        const WriteLabel& label = write.label;
        const std::uint32_t size = write.get_data_length();
        trace({label.stage,
               resource(label.block),
               label.request,
               label.cause,
               write.issued,
               write.sent,
               write.answered,
               size,
               {label.evidence, write.get_data_ptr() + size - label.evidence_size, label.evidence_size}});
    }
    while (!writes_.empty() && writes_.front()->answered != never) {
        writes_.pop();
    }
}

void DmaEngine::retire_reads() {
    while (!reads_.empty() && reads_.front()->answered <= now()) {
        const TransferPtr read = reads_.pop();
        free_tags_ += read->tags;
        read->done(
            {read->issued, read->is_response_ok() ? read->get_data_ptr() : nullptr, read->get_data_length()});
    }
    send_waiting();
    if (!reads_.empty()) {
        timer_.fire_by(reads_.front()->answered);
    }
}

}  // namespace hcasim::model
