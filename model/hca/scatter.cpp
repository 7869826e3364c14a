#include "model/hca/scatter.h"

#include <algorithm>
#include <utility>

#include "model/hca/gather.h"

namespace hcasim::model {

Scatter::Scatter(const sc_core::sc_module_name& name, const Site& site, const MemoryTable& memory,
                 TableCache& mtt, DmaEngine& dma)
    : Module(name, site, Block::scatter),
      memory_(memory),
      mtt_(mtt),
      dma_(dma),
      pcie_(site.parameters.pcie),
      buffer_rate_(packet_buffer_rate(site.parameters)),
      list_time_(cycles(site.parameters.hca.scatter_list)) {}

Time Scatter::reserve(const Arrival& arrival, Time ready) {
    const ib::Operation operation = arrival.headers.operation;
    const std::uint32_t size = arrival.headers.payload_size;
    const bool loads_list =
        ib::starts_message(operation) && (ib::is_send(operation) || ib::is_read_response(operation) ||
                                          operation == ib::Operation::atomic_acknowledge);
    if (size == 0 && !loads_list) {
        const Time due = std::max(ready, now());
        if (due > ready) {
            trace(stage::await_scatter, arrival.request(), {ready, due, due});
        }
        return due;
    }

    // The list is loaded on the strength of the headers, while the payload is still arriving, and while the
    // packet of another QP drains.
    const Time loading = loads_list ? list_time_ : Time{};
    const Time head_start = std::min(loading, arrival.packet->tail_arrival - arrival.packet->head_arrival);
    const std::uint32_t qpn = arrival.headers.destination_qpn;
    const bool overlaps = std::exchange(last_qpn_, qpn) != qpn && loads_list;
    const Time started =
        std::max(ready - head_start, overlaps ? std::max(lists_free_, free_ - loading) : free_);
    lists_free_ = started + loading;
    // The buffer drains while the data crosses PCIe, so the write is issued such that both end together.
    const Time drained = lists_free_ + buffer_rate_.time_for(size);
    const Time overlap = std::min(buffer_rate_.time_for(size), pcie_.write_time(size));
    const Time due = std::max({drained - overlap, dma_.link_free(), now()});
    free_ = std::max(drained, due);
    trace(stage::scatter, arrival.request(), {ready, std::max(ready, started), due}, size);
    if (size > 0) {
        trace(stage::drain_buffer, RequestId::none, {due, due, free_});
    }
    return due;
}

Scatter::Outcome Scatter::write(Arrival& arrival, const Target& target, const void* data,
                                std::uint32_t size) {
    translation_.clear();
    if (!for_each_part(target.segments, target.offset, size, [&](const Segment& part) {
            const bool allowed = memory_.translate(target.accessor, part, target.right, translation_);
            if (!allowed) {
                report(memory_.explain(arrival.request(), lid(), target.accessor, part, target.right));
            }
            return allowed;
        })) {
        return Outcome::fault;
    }
    if (!std::exchange(arrival.has_pages, true)) {
        for (const std::uint64_t line : translation_.mtt_lines) {
            mtt_.use(line, arrival.request(), *arrival.latch);
        }
        if (arrival.latch->waiting()) {
            return Outcome::wait;
        }
    }
    for (const Translation::Extent& extent : translation_.extents) {
        if (IncidentSink* sink = follower()) {
            sink->note_transfer({arrival.request(), lid(), true, extent.region, extent.address, extent.size});
        }
        dma_.write(extent.address, static_cast<const std::uint8_t*>(data) + extent.offset, extent.size,
                   {target.accessor.qpn, WriteOwners::nobody, extent.region},
                   {stage::payload_write, Block::host_memory, arrival.request()});
    }
    return Outcome::written;
}

}  // namespace hcasim::model
