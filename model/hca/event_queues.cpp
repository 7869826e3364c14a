#include "model/hca/event_queues.h"

#include <stdexcept>

namespace hcasim::model {

EventQueues::EventQueues(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
                         MsixTable& msix)
    : Module(name, site, Block::eq), family_(family_of(site.parameters)), dma_(dma), msix_(msix) {}

void EventQueues::create(std::uint32_t eqn, const EqContext& context) {
    if (exists(eqn) || static_cast<std::uint32_t>(context.vector) >= card::limits::msix_vectors) {
        throw std::logic_error("SW2HW_EQ: the EQ exists, or its MSI-X vector does not");
    }
    queues_[eqn].context = context;
}

void EventQueues::map_async_events(std::uint32_t eqn) {
    async_queue_ = &queues_.at(eqn);
}

void EventQueues::raise_completion(std::uint32_t eqn, std::uint32_t cqn, RequestId request) {
    Queue& queue = queues_.at(eqn);
    queue.waiting.push({{card::EventType::completion, cqn}, request});
    serve(queue);
}

void EventQueues::raise_async(card::EventType type, std::uint32_t number) {
    if (async_queue_ != nullptr) {
        async_queue_->waiting.push({{type, number}});
        serve(*async_queue_);
    }
}

void EventQueues::raise_port_change(bool active) {
    if (async_queue_ != nullptr) {
        async_queue_->waiting.push({{card::EventType::port_change, 0, active}});
        serve(*async_queue_);
    }
}

void EventQueues::on_doorbell(const Arming& arming) {
    if (const auto place = queues_.find(arming.number); place != queues_.end()) {
        place->second.consumed = arming.consumer_index;
        place->second.armed |= arming.command.has_value();
        serve(place->second);
    }
}

void EventQueues::serve(Queue& queue) {
    const std::uint32_t slots = 1U << queue.context.log_size;
    while (!queue.waiting.empty() && queue.unconsumed() < slots) {
        const Event event = queue.waiting.pop();
        const std::uint32_t size = family_.traits.eqe_bytes;
        std::array<std::uint8_t, EventEntry::largest_slot> slot{};
        family_.encode_eqe(event.entry, card::owner_bit(queue.produced, slots), slot.data());
        dma_.write(queue.context.ring + std::uint64_t{queue.produced % slots} * size, slot.data(), size, {},
                   {stage::eqe_write, Block::eq, event.request, RequestId::none, Evidence::Kind::eqe, size});
        queue.latest = event.request;
        ++queue.produced;
    }
    if (queue.armed && queue.unconsumed() > 0) {
        queue.armed = false;
        msix_.raise(static_cast<std::uint32_t>(queue.context.vector), queue.latest);
    }
}

}  // namespace hcasim::model
