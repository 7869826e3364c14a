#include "model/hca/event_queues.h"

#include <stdexcept>

namespace hcasim::model {

EventQueues::EventQueues(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
                         MsixTable& msix)
    : Module(name, site, Block::eq), dma_(dma), msix_(msix) {}

void EventQueues::create(std::uint32_t eqn, const EqContext& context) {
    if (exists(eqn) || static_cast<std::uint32_t>(context.vector) >= mlx4::limits::msix_vectors) {
        throw std::logic_error("SW2HW_EQ: the EQ exists, or its MSI-X vector does not");
    }
    queues_[eqn].context = context;
}

void EventQueues::map_async_events(std::uint32_t eqn) {
    async_queue_ = &queues_.at(eqn);
}

void EventQueues::raise_completion(std::uint32_t eqn, std::uint32_t cqn, RequestId request) {
    Queue& queue = queues_.at(eqn);
    queue.waiting.push({mlx4::EventType::completion, cqn, request});
    serve(queue);
}

void EventQueues::raise_async(mlx4::EventType type, std::uint32_t number) {
    if (async_queue_ != nullptr) {
        async_queue_->waiting.push({type, number, RequestId::none});
        serve(*async_queue_);
    }
}

void EventQueues::raise_port_change(bool active) {
    if (async_queue_ != nullptr) {
        async_queue_->waiting.push({mlx4::EventType::port_change, 0, RequestId::none,
                                    active ? mlx4::Eqe::port_active : mlx4::Eqe::port_down});
        serve(*async_queue_);
    }
}

void EventQueues::on_doorbell(std::uint32_t eqn, mlx4::EqDoorbell doorbell) {
    if (const auto place = queues_.find(eqn); place != queues_.end()) {
        place->second.consumed = doorbell.consumer_index();
        place->second.armed |= doorbell.arms();
        serve(place->second);
    }
}

void EventQueues::serve(Queue& queue) {
    const std::uint32_t slots = 1U << queue.context.log_size;
    while (!queue.waiting.empty() && queue.unconsumed() < slots) {
        const Event event = queue.waiting.pop();
        mlx4::Eqe entry{};
        entry.type = event.type;
        entry.queue_number.set(event.number);
        entry.port_syndrome.set(event.type == mlx4::EventType::cq_error ? mlx4::Eqe::cq_overrun : 0);
        if (event.type == mlx4::EventType::port_change) {
            entry.subtype = event.subtype;
            entry.port_syndrome.set(1U << 28);
        }
        entry.ownership = mlx4::owner_bit(queue.produced, slots) ? mlx4::Eqe::owner_flag : 0;
        dma_.write(
            queue.context.ring + queue.produced % slots * sizeof entry, &entry, sizeof entry, {},
            {stage::eqe_write, Block::eq, event.request, RequestId::none, Evidence::Kind::eqe, sizeof entry});
        queue.latest = event.request;
        ++queue.produced;
    }
    if (queue.armed && queue.unconsumed() > 0) {
        queue.armed = false;
        msix_.raise(static_cast<std::uint32_t>(queue.context.vector), queue.latest);
    }
}

}  // namespace hcasim::model
