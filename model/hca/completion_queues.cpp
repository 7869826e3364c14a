#include "model/hca/completion_queues.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <utility>
#include <vector>

#include "model/transport/segments.h"

namespace hcasim::model {

CompletionQueues::Queue::Queue(CompletionQueues& owner, std::uint32_t cqn, const CqContext& settings)
    : number(cqn),
      context(settings),
      moderation_timer(owner.scheduler(), [this, &owner] { owner.fire(*this); }) {}

CompletionQueues::CompletionQueues(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
                                   EventQueues& events, DiagnosticCounters& counters)
    : Module(name, site, Block::cq), dma_(dma), events_(events), counters_(counters) {}

void CompletionQueues::create(std::uint32_t cqn, const CqContext& context) {
    if (exists(cqn) || !events_.exists(context.eqn) ||
        (context.entry_size != sizeof(mlx4::Cqe) && context.entry_size != mlx4::cqe_stride)) {
        throw std::logic_error("SW2HW_CQ: the CQ exists, its EQ does not, or its entries have a bad size");
    }
    queues_[cqn] = std::make_shared<Queue>(*this, cqn, context);
}

void CompletionQueues::destroy(std::uint32_t cqn) {
    if (queues_.erase(cqn) == 0) {
        throw std::logic_error("HW2SW_CQ: no such CQ");
    }
    dma_.await_writes(&WriteOwners::cq, cqn);
}

void CompletionQueues::moderate(std::uint32_t cqn, std::uint16_t count, Time period) {
    Queue& queue = *queues_.at(cqn);
    queue.moderation_count = count;
    queue.moderation_period = period;
}

void CompletionQueues::resize(std::uint32_t cqn, BusAddress ring, std::uint8_t log_size) {
    Queue& queue = *queues_.at(cqn);
    const std::uint32_t stride = queue.context.entry_size;
    dma_.await_writes(&WriteOwners::cq, cqn);

    mlx4::Cqe marker{};
    marker.set_owner_opcode(mlx4::owner_bit(queue.produced, queue.slots()), false, mlx4::CqeOpcode::resize);
    const BusAddress slot_end =
        queue.context.ring + std::uint64_t{queue.produced % queue.slots() + 1} * stride;
    dma_.write_for_command(slot_end - sizeof marker, &marker, sizeof marker);
    ++queue.produced;
    queue.context.ring = ring;
    queue.context.log_size = log_size;

    // The index carries on, so only the adapter knows which owner bit makes a slot of the new ring invalid.
    const std::uint32_t batch = std::min(queue.slots(), 1024U);
    std::vector<std::uint8_t> entries(std::size_t{batch} * stride);
    for (std::uint32_t first = 0; first < queue.slots(); first += batch) {
        for (std::uint32_t index = 0; index < batch; ++index) {
            const std::uint32_t next_use = queue.produced + (first + index - queue.produced) % queue.slots();
            entries[std::size_t{index + 1} * stride - 1] =
                mlx4::owner_bit(next_use, queue.slots()) ? 0 : mlx4::Cqe::owner_flag;
        }
        dma_.write_for_command(ring + std::uint64_t{first} * stride, entries.data(), batch * stride);
    }
}

CqStatus CompletionQueues::query(std::uint32_t cqn) const {
    const Queue& queue = *queues_.at(cqn);
    return {queue.produced, queue.armed.has_value(), queue.overrun,
            queue.armed == mlx4::ArmCommand::solicited};
}

std::uint64_t CompletionQueues::clock() const {
    return static_cast<std::uint64_t>(static_cast<long double>(now().count()) * parameters().hca.clock /
                                      1e12L);
}

bool CompletionQueues::push(std::uint32_t cqn, const Completion& completion) {
    const auto place = queues_.find(cqn);
    if (place == queues_.end() || place->second->overrun) {
        return false;
    }
    Queue& queue = *place->second;
    if (queue.waiting.empty() && !queue.seems_full()) {
        write(queue, completion);
    } else {
        queue.waiting.push(completion);
    }
    // Reading as soon as the known room is used up keeps the read off the next completion's path.
    if (queue.seems_full()) {
        read_record(queue);
    }
    return true;
}

template <typename Predicate>
void CompletionQueues::forget_if(std::uint32_t cqn, Predicate is_forgotten) {
    const auto place = queues_.find(cqn);
    if (place == queues_.end()) {
        return;
    }
    Fifo<Completion>& waiting = place->second->waiting;
    for (std::size_t left = waiting.size(); left > 0; --left) {
        if (const Completion completion = waiting.pop(); !is_forgotten(completion.entry)) {
            waiting.push(completion);
        }
    }
}

void CompletionQueues::forget(std::uint32_t cqn, std::uint32_t qpn) {
    forget_if(cqn, [qpn](const mlx4::Cqe& entry) { return entry.qpn() == qpn; });
}

void CompletionQueues::forget_xrc_receives(std::uint32_t cqn, std::uint32_t srqn) {
    forget_if(
        cqn, [srqn](const mlx4::Cqe& entry) { return entry.is_xrc_receive() && entry.source_qpn() == srqn; });
}

void CompletionQueues::write(Queue& queue, const Completion& completion) {
    mlx4::Cqe entry = completion.entry;
    entry.owner_opcode |= mlx4::owner_bit(queue.produced, queue.slots()) ? mlx4::Cqe::owner_flag : 0;
    if (queue.context.timestamps) {
        const std::uint64_t stamp = clock();
        entry.sl_vlan.set(static_cast<std::uint16_t>(stamp >> 32));
        entry.source_lid.set(static_cast<std::uint16_t>(stamp >> 16));
        entry.timestamp_15_8 = static_cast<std::uint8_t>(stamp >> 8);
        entry.timestamp_7_0 = static_cast<std::uint8_t>(stamp);
    }
    if (completion.ready < now()) {
        trace(stage::await_cq_record, completion.request, {completion.ready, now(), now()});
    }

    const std::uint32_t stride = queue.context.entry_size;
    std::array<std::uint8_t, mlx4::cqe_stride> slot{};
    std::memcpy(slot.data() + stride - sizeof entry, &entry, sizeof entry);
    dma_.write(queue.context.ring + std::uint64_t{queue.produced % queue.slots()} * stride, slot.data(),
               stride, {entry.qpn(), queue.number},
               {stage::cqe_write, Block::cq, completion.request, completion.cause, Evidence::Kind::cqe,
                sizeof entry});

    const bool solicited = completion.solicited || entry.is_error();
    if (solicited) {
        queue.last_solicited = queue.produced;
    }
    ++queue.produced;
    queue.latest = completion.request;
    if (queue.armed && (solicited || queue.armed == mlx4::ArmCommand::any)) {
        announce(queue, 1);
    }
}

void CompletionQueues::read_record(Queue& queue) {
    if (std::exchange(queue.reading_record, true)) {
        return;
    }
    record_reads_.push(queues_.at(queue.number));
    dma_.read(queue.context.doorbell_record, sizeof(mlx4::CqRecord), [this](const DmaResult& read) {
        trace(stage::cq_record_fetch, RequestId::none, since(read.issued), read.size);
        if (const auto living = record_reads_.pop().lock()) {
            on_record(*living, read);
        }
    });
}

void CompletionQueues::on_record(Queue& queue, const DmaResult& read) {
    queue.reading_record = false;
    if (read.data != nullptr) {
        queue.consumed = load<mlx4::CqRecord>(read.data).consumer_index();
    }
    while (!queue.waiting.empty() && !queue.seems_full()) {
        write(queue, queue.waiting.pop());
    }
    if (queue.waiting.empty()) {
        return;
    }
    // Only a record that was read after the completion arose can prove that there was no room for it.
    if (queue.waiting.front().ready > read.issued) {
        read_record(queue);
        return;
    }
    trace(stage::cq_overrun, queue.waiting.front().request, since(now()));
    report(incident::CqOverrun{queue.waiting.front().request, {lid(), queue.number}, queue.slots() - 1});
    ++counters_.num_cqovf;
    queue.overrun = true;
    queue.waiting = {};
    events_.raise_async(mlx4::EventType::cq_error, queue.number);
}

void CompletionQueues::on_doorbell(std::uint32_t uar, mlx4::CqDoorbell doorbell) {
    const auto place = queues_.find(doorbell.cqn());
    const mlx4::ArmCommand command = doorbell.command();
    if (place == queues_.end() || place->second->context.uar != uar ||
        (command != mlx4::ArmCommand::any && command != mlx4::ArmCommand::solicited)) {
        return;
    }
    Queue& queue = *place->second;
    // Software has not yet taken the event that answered this sequence number.
    if (queue.fired_sequence == doorbell.sequence()) {
        return;
    }
    queue.arm_sequence = doorbell.sequence();
    if (queue.armed != mlx4::ArmCommand::any) {
        queue.armed = command;
    }

    // Entries that the last event covered raise no other: the card's CQ context has a last_notified_index,
    // and perftest, which arms before it polls, takes each event for a completion.
    const std::uint32_t unpolled =
        std::min(queue.produced_since(doorbell.consumer_index()), queue.produced - queue.last_notified);
    const bool solicited = queue.last_solicited && queue.produced - *queue.last_solicited <= unpolled;
    if (const std::uint32_t entries = queue.armed == mlx4::ArmCommand::any ? unpolled : (solicited ? 1 : 0)) {
        queue.unannounced = 0;
        announce(queue, entries);
    }
}

void CompletionQueues::announce(Queue& queue, std::uint32_t entries) {
    queue.unannounced += entries;
    if (queue.unannounced >= queue.moderation_count || queue.moderation_period == Time{}) {
        fire(queue);
    } else {
        queue.moderation_timer.fire_by(now() + queue.moderation_period);
    }
}

void CompletionQueues::fire(Queue& queue) {
    queue.moderation_timer.cancel();
    queue.unannounced = 0;
    queue.armed.reset();
    queue.last_notified = queue.produced;
    queue.fired_sequence = queue.arm_sequence;
    events_.raise_completion(queue.context.eqn, queue.number, queue.latest);
}

}  // namespace hcasim::model
