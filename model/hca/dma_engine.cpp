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

void DmaEngine::read_table(std::uint32_t size, Callback done) {
    queue_read(make(tlm::TLM_IGNORE_COMMAND, 0, size, nullptr), std::move(done));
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

void DmaEngine::interrupt(int vector, const WriteLabel& label) {
    queue_write(msix_address, &vector, sizeof vector, label).pcie().interrupt = true;
    send_waiting();
}

DmaEngine::Transfer& DmaEngine::queue_write(BusAddress address, const void* data, std::uint32_t size,
                                            const WriteLabel& label) {
    TransferPtr transfer = make(tlm::TLM_WRITE_COMMAND, address, size, nullptr);
    std::memcpy(transfer->buffer.data(), data, size);
    transfer->owners = {};
    transfer->label = label;
    writes_.push(std::move(transfer));
    ++unsent_writes_;
    return *writes_.back();
}

// Writes may pass reads that wait for a tag.
void DmaEngine::send_waiting() {
    while (unaccepted_ == nullptr) {
        if (unsent_writes_ > 0) {
            send(*writes_[writes_.size() - unsent_writes_--]);
        } else if (unsent_reads_ > 0 && reads_[reads_.size() - unsent_reads_]->tags <= free_tags_) {
            Transfer& read = *reads_[reads_.size() - unsent_reads_--];
            free_tags_ -= read.tags;
            send(read);
        } else {
            return;
        }
    }
}

void DmaEngine::send(Transfer& transfer) {
    transfer.sent = std::max(now(), link_free_);
    tlm::tlm_phase phase = tlm::BEGIN_REQ;
    auto delay = Scheduler::delay_until(transfer.sent);
    const tlm::tlm_sync_enum status = socket->nb_transport_fw(transfer, phase, delay);
    if (status == tlm::TLM_ACCEPTED) {
        unaccepted_ = &transfer;
    } else if (status == tlm::TLM_UPDATED && phase == tlm::END_REQ) {
        link_free_ = Scheduler::time_after(delay);
    } else {
        const Time answered = Scheduler::time_after(delay);
        if (status == tlm::TLM_UPDATED) {
            phase = tlm::END_RESP;
            socket->nb_transport_fw(transfer, phase, delay);
        }
        on_answer(transfer, answered);
    }
}

tlm::tlm_sync_enum DmaEngine::nb_transport_bw(tlm::tlm_generic_payload& transaction, tlm::tlm_phase& phase,
                                              sc_core::sc_time& delay) {
    const Time time = Scheduler::time_after(delay);
    if (&transaction == unaccepted_) {
        unaccepted_ = nullptr;
        link_free_ = time;
        timer_.fire_by(time);
    }
    if (phase != tlm::BEGIN_RESP) {
        return tlm::TLM_ACCEPTED;
    }
    on_answer(static_cast<Transfer&>(transaction), time);
    return tlm::TLM_COMPLETED;
}

void DmaEngine::on_answer(Transfer& transfer, Time time) {
    transfer.answered = time;
    if (!transfer.is_write()) {
        timer_.fire_by(reads_.front()->answered);
        return;
    }
    if (tracing()) {
        const WriteLabel& label = transfer.label;
        const std::uint32_t size = transfer.get_data_length();
        trace({label.stage,
               resource(label.block),
               label.request,
               label.cause,
               transfer.issued,
               transfer.sent,
               time,
               size,
               {label.evidence, transfer.get_data_ptr() + size - label.evidence_size, label.evidence_size}});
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

void DmaEngine::land_writes(std::uint32_t WriteOwners::*kind, std::uint32_t number) {
    std::size_t count = writes_.size();
    while (count > 0 && writes_[count - 1]->owners.*kind != number) {
        --count;
    }
    for (std::size_t index = 0; index < count; ++index) {
        Transfer& write = *writes_[index];
        if (write.answered == never && !write.pcie().landed && !write.pcie().interrupt) {
            socket->transport_dbg(write);
            write.pcie().landed = true;
        }
    }
}

void DmaEngine::write_at_once(BusAddress address, std::uint8_t* data, std::uint32_t size) {
    socket->transport_dbg(*make(tlm::TLM_WRITE_COMMAND, address, size, data));
}

}  // namespace hcasim::model
