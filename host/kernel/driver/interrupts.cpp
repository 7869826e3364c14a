#include "host/kernel/driver/interrupts.h"

#include <infiniband/verbs.h>

#include <algorithm>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/kernel/driver/adapter.h"
#include "host/kernel/driver/completion_tracing.h"
#include "host/kernel/uverbs/context.h"

namespace hcasim::host {
namespace {

constexpr std::uint32_t async_eqn = 0;
constexpr std::uint32_t async_eq_slots = 4096;
constexpr std::uint32_t completion_eq_slots = 65536;  // an event from every CQ at once

// The object may have been destroyed while its event was on the way.
template <typename Queue>
void raise_on(Queue* queue, ibv_event_type type) {
    if (queue != nullptr) {
        queue->async_events.raise(type);
    }
}

void raise_on(KernelQp* qp, ibv_event_type type) {
    if (qp != nullptr) {
        qp->raise(type);
    }
}

void raise_on_every_context(const KernelAdapter& adapter, std::uint32_t port, ibv_event_type type) {
    for (std::uint32_t uar = card::first_user_uar; uar < card::uar_count; ++uar) {
        const Context* context = adapter.uars.find(uar);
        if (const auto file = context != nullptr ? context->async_file.lock() : nullptr) {
            file->push(port, type, nullptr);
        }
    }
}

void deliver_event(const KernelAdapter& adapter, const model::EventEntry& eqe, int core) {
    using Type = card::EventType;
    const std::uint32_t number = eqe.number;
    switch (eqe.type) {
        case Type::completion:
            if (KernelCq* cq = adapter.cqs.find(number)) {
                cq->completion_events.raise(0, core);
            } else if (number == management_cqn && adapter.interrupts.on_management_completion) {
                adapter.interrupts.on_management_completion();
            }
            return;
        case Type::cq_error:
            return raise_on(adapter.cqs.find(number), IBV_EVENT_CQ_ERR);
        case Type::path_migrated:
            return raise_on(adapter.find_qp(number), IBV_EVENT_PATH_MIG);
        case Type::path_migration_failed:
            return raise_on(adapter.find_qp(number), IBV_EVENT_PATH_MIG_ERR);
        case Type::communication_established:
            return raise_on(adapter.find_qp(number), IBV_EVENT_COMM_EST);
        case Type::send_queue_drained:
            return raise_on(adapter.find_qp(number), IBV_EVENT_SQ_DRAINED);
        case Type::qp_fatal:
            return raise_on(adapter.find_qp(number), IBV_EVENT_QP_FATAL);
        case Type::qp_invalid_request:
            return raise_on(adapter.find_qp(number), IBV_EVENT_QP_REQ_ERR);
        case Type::qp_access_error:
            return raise_on(adapter.find_qp(number), IBV_EVENT_QP_ACCESS_ERR);
        case Type::last_wqe_reached:
            return raise_on(adapter.find_qp(number), IBV_EVENT_QP_LAST_WQE_REACHED);
        case Type::srq_error:
            return raise_on(adapter.srqs.find(number), IBV_EVENT_SRQ_ERR);
        case Type::srq_limit_reached:
            return raise_on(adapter.srqs.find(number), IBV_EVENT_SRQ_LIMIT_REACHED);
        case Type::port_change:
            return raise_on_every_context(adapter, only_port,
                                          eqe.is_port_active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
        case Type::device_fatal:
            adapter.interrupts.on_adapter_failure();
            return raise_on_every_context(adapter, 0, IBV_EVENT_DEVICE_FATAL);
        case Type::command_done:
        case Type::eq_overflow:
            return;
    }
}

// An EQE names only a CQ. The completion that the woken thread will find first stands for the cause.
RequestId cause_of_interrupt(const KernelAdapter& adapter, const std::vector<model::EventEntry>& events) {
    const bool is_completion = !events.empty() && events.front().type == card::EventType::completion;
    const KernelCq* cq = is_completion ? adapter.cqs.find(events.front().number) : nullptr;
    return cq != nullptr ? next_completed_request(*cq) : RequestId::none;
}

}  // namespace

Interrupts::Interrupts(KernelAdapter& adapter)
    : adapter_(adapter),
      queues_(1 + std::min(adapter.parameters.device.completion_vectors, adapter.parameters.host.cores)) {
    create_eq(async_eqn, async_eq_slots);
    adapter_.firmware.map_eq(async_eqn);
    adapter_.node.on_interrupt(adapter_.index,
                               [this](int vector) { enter_handler(static_cast<std::uint32_t>(vector)); });
}

std::uint32_t Interrupts::completion_eq(std::uint32_t completion_vector) {
    const std::uint32_t eqn = 1 + completion_vector;
    if (!queues_.at(eqn).ring) {
        create_eq(eqn, completion_eq_slots);
    }
    return eqn;
}

void Interrupts::create_eq(std::uint32_t eqn, std::uint32_t slots) {
    const std::size_t bytes = std::size_t{slots} * adapter_.family.traits.eqe_bytes;
    const std::vector<std::uint8_t> entries(bytes, adapter_.family.unused_fill(false));

    Pin ring = adapter_.memory.allocate(bytes);
    require(ring && adapter_.memory.write(ring.address(), entries.data(), bytes), ENOMEM,
            "the kernel has no room for an event queue of {} bytes", bytes);
    adapter_.firmware.sw2hw_eq(
        eqn, {ring.address(), static_cast<std::uint8_t>(card::ceil_log2(slots)), static_cast<int>(eqn)});
    queues_[eqn] = {std::move(ring), slots, 0, 0};
}

// The adapters of a node take the cores in turn.
int Interrupts::core_of(std::uint32_t eqn) const {
    const config::Parameters& parameters = adapter_.parameters;
    const std::uint32_t turn = parameters.device.spread_interrupts && eqn != async_eqn ? eqn - 1 : 0;
    const std::int64_t offset = turn * parameters.host.adapters + adapter_.index;
    return static_cast<int>((parameters.device.interrupt_core + offset) % parameters.host.cores);
}

void Interrupts::enter_handler(std::uint32_t eqn) {
    ++queues_.at(eqn).interrupts;
    const Time raised = adapter_.cluster.now();
    const Time cost = adapter_.costs.interrupt_entry();
    const Time running = adapter_.node.cores()[core_of(eqn)].run_handler(raised, cost);
    adapter_.cluster.schedule(running,
                              [this, eqn, raised, entered = running - cost] { serve(eqn, raised, entered); });
}

// Takes what the EQ holds by now, tells the readers, and arms the EQ again.
void Interrupts::serve(std::uint32_t eqn, Time raised, Time entered) {
    const CoreCosts& costs = adapter_.costs;
    EventQueue& queue = queues_.at(eqn);
    std::vector<model::EventEntry> events = drain(queue);
    const Time cost = costs.interrupt_events(events.size()) + costs.interrupt_exit();
    const Time left = adapter_.node.cores()[core_of(eqn)].run_handler(adapter_.cluster.now(), cost);
    const Time handled = left - costs.interrupt_exit();

    if (adapter_.probes != nullptr) {
        const RequestId request = cause_of_interrupt(adapter_, events);
        adapter_.probes->record({stage::interrupt,
                                 adapter_.cpu(core_of(eqn)),
                                 request,
                                 RequestId::none,
                                 raised,
                                 entered,
                                 left,
                                 0,
                                 {}});
    }
    adapter_.write_register(handled, adapter_.family.arm_eq({eqn, queue.consumer_index}));
    adapter_.cluster.schedule(handled, [this, eqn, events = std::move(events)] {
        for (const model::EventEntry& eqe : events) {
            deliver_event(adapter_, eqe, core_of(eqn));
        }
    });
}

std::vector<model::EventEntry> Interrupts::drain(EventQueue& queue) const {
    std::vector<model::EventEntry> events;
    const std::uint32_t size = adapter_.family.traits.eqe_bytes;
    for (std::array<std::uint8_t, model::EventEntry::largest_slot> slot{};; ++queue.consumer_index) {
        const std::uint64_t place = queue.consumer_index & (queue.slots - 1);
        const auto event =
            adapter_.memory.read(queue.ring.address() + place * size, slot.data(), size)
                ? adapter_.family.decode_eqe(slot.data(), card::owner_bit(queue.consumer_index, queue.slots))
                : std::nullopt;
        if (!event) {
            return events;
        }
        events.push_back(*event);
    }
}

}  // namespace hcasim::host
