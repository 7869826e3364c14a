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
    : Module(name, site, Block::cq),
      family_(family_of(site.parameters)),
      dma_(dma),
      events_(events),
      counters_(counters) {}

void CompletionQueues::create(std::uint32_t cqn, const CqContext& context) {
    if (exists(cqn) || !events_.exists(context.eqn) ||
        (context.entry_size != family_.traits.cqe_bytes &&
         context.entry_size != 2 * family_.traits.cqe_bytes)) {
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

    std::array<std::uint8_t, CompletionEntry::largest_slot> marker{};
    family_.encode_cqe({CompletionEntry::Kind::resize}, card::owner_bit(queue.produced, queue.slots()),
                       marker.data(), stride);
    dma_.write_for_command(queue.context.ring + std::uint64_t{queue.produced % queue.slots()} * stride,
                           marker.data(), stride);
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
                family_.unused_fill(card::owner_bit(next_use, queue.slots()));
        }
        dma_.write_for_command(ring + std::uint64_t{first} * stride, entries.data(), batch * stride);
    }
}

CqStatus CompletionQueues::query(std::uint32_t cqn) const {
    const Queue& queue = *queues_.at(cqn);
    return {queue.produced, queue.armed.has_value(), queue.overrun,
            queue.armed == card::ArmCommand::solicited};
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
        const CompletionEntry& entry = completion.entry;
        queue.waiting.push(
            {completion, {entry.payload, entry.payload + (entry.payload != nullptr ? entry.byte_count : 0)}});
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
    Fifo<Waiting>& waiting = place->second->waiting;
    for (std::size_t left = waiting.size(); left > 0; --left) {
        if (Waiting completion = waiting.pop(); !is_forgotten(completion.entry)) {
            waiting.push(std::move(completion));
        }
    }
}

void CompletionQueues::forget(std::uint32_t cqn, std::uint32_t qpn) {
    forget_if(cqn, [qpn](const CompletionEntry& entry) { return entry.qpn == qpn; });
}

void CompletionQueues::forget_xrc_receives(std::uint32_t cqn, std::uint32_t srqn) {
    forget_if(cqn,
              [srqn](const CompletionEntry& entry) { return entry.is_xrc_receive() && entry.srqn == srqn; });
}

void CompletionQueues::write(Queue& queue, Completion completion) {
    CompletionEntry& entry = completion.entry;
    if (queue.context.timestamps) {
        entry.timestamp = clock();
    }
    if (completion.ready < now()) {
        trace(stage::await_cq_record, completion.request, {completion.ready, now(), now()});
    }

    const std::uint32_t stride = queue.context.entry_size;
    std::array<std::uint8_t, CompletionEntry::largest_slot> slot{};
    family_.encode_cqe(entry, card::owner_bit(queue.produced, queue.slots()), slot.data(), stride);
    dma_.write(queue.context.ring + std::uint64_t{queue.produced % queue.slots()} * stride, slot.data(),
               stride, {entry.qpn, queue.number},
               {stage::cqe_write, Block::cq, completion.request, completion.cause,
                family_.traits.cqe_evidence, family_.traits.cqe_bytes});

    const bool solicited = completion.solicited || entry.is_error();
    if (solicited) {
        queue.last_solicited = queue.produced;
    }
    ++queue.produced;
    queue.latest = completion.request;
    if (queue.armed && (solicited || queue.armed == card::ArmCommand::any)) {
        announce(queue, 1);
    }
}

void CompletionQueues::read_record(Queue& queue) {
    if (std::exchange(queue.reading_record, true)) {
        return;
    }
    record_reads_.push(queues_.at(queue.number));
    dma_.read(queue.context.doorbell_record, sizeof(card::CqRecord), [this](const DmaResult& read) {
        trace(stage::cq_record_fetch, RequestId::none, since(read.issued), read.size);
        if (const auto living = record_reads_.pop().lock()) {
            on_record(*living, read);
        }
    });
}

void CompletionQueues::on_record(Queue& queue, const DmaResult& read) {
    queue.reading_record = false;
    if (read.data != nullptr) {
        queue.consumed = load<card::CqRecord>(read.data).consumer_index();
    }
    while (!queue.waiting.empty() && !queue.seems_full()) {
        Waiting next = queue.waiting.pop();
        Completion& completion = next;
        completion.entry.payload = next.payload.empty() ? nullptr : next.payload.data();
        write(queue, completion);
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
    events_.raise_async(card::EventType::cq_error, queue.number);
}

void CompletionQueues::on_doorbell(std::uint32_t uar, const Arming& arming) {
    const auto place = queues_.find(arming.number);
    if (place == queues_.end() || place->second->context.uar != uar || !arming.command) {
        return;
    }
    Queue& queue = *place->second;
    // Software has not yet taken the event that answered this sequence number.
    if (queue.fired_sequence == arming.sequence) {
        return;
    }
    queue.arm_sequence = arming.sequence;
    if (queue.armed != card::ArmCommand::any) {
        queue.armed = arming.command;
    }

    // Entries that the last event covered raise no other: the card's CQ context has a last_notified_index,
    // and perftest, which arms before it polls, takes each event for a completion.
    const std::uint32_t unpolled =
        std::min(queue.produced_since(arming.consumer_index), queue.produced - queue.last_notified);
    const bool solicited = queue.last_solicited && queue.produced - *queue.last_solicited <= unpolled;
    if (const std::uint32_t entries = queue.armed == card::ArmCommand::any ? unpolled : (solicited ? 1 : 0)) {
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
