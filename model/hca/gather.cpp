#include "model/hca/gather.h"

#include <algorithm>
#include <utility>

#include "model/fabric/link_rate.h"
#include "model/hca/completer.h"

namespace hcasim::model {

Rate packet_buffer_rate(const config::Parameters& parameters) {
    return Rate(link_rate(parameters.link).data_rate * parameters.hca.buffer_speed);
}

Gather::Gather(const sc_core::sc_module_name& name, const Site& site, DmaEngine& dma,
               Transmitter& transmitter, Completer& completer, SendScheduler& sends)
    : Module(name, site, Block::gather),
      dma_(dma),
      transmitter_(transmitter),
      completer_(completer),
      sends_(sends),
      pcie_(site.parameters.pcie),
      buffer_rate_(packet_buffer_rate(site.parameters)) {}

void Gather::submit(Outgoing outgoing, std::uint8_t* payload, const Translation& translation) {
    Job job{std::move(outgoing), translation.size, translation.extents.size()};
    for (const Translation::Extent& extent : translation.extents) {
        if (IncidentSink* sink = follower()) {
            sink->note_transfer(
                {job.outgoing.packet->request, lid(), false, extent.region, extent.address, extent.size});
        }
        job.streaming += pcie_.completion_time(extent.size);
        tally(&Activity::payload_reads);
        dma_.read(
            extent.address, extent.size, [this](const DmaResult& read) { on_data(read); },
            payload + extent.offset);
    }
    if (QueuePair& qp = *job.outgoing.qp; job.reads_left > 0 || qp.gathering > 0) {
        ++qp.gathering;
        jobs_.push(std::move(job));
    } else {
        pass_on(std::move(job));
    }
}

void Gather::on_data(const DmaResult& read) {
    Job& job = jobs_.front();
    --job.reads_left;
    job.failed |= read.data == nullptr;
    job.outgoing.packet->reached = now();
    trace(stage::gather, job.outgoing.packet->request, since(read.issued), read.size);
    while (!jobs_.empty() && jobs_.front().reads_left == 0) {
        --jobs_.front().outgoing.qp->gathering;
        pass_on(jobs_.pop());
    }
}

void Gather::pass_on(Job job) {
    Outgoing& outgoing = job.outgoing;
    if (job.failed) {
        transmitter_.discard(outgoing);
        completer_.on_gather_fault(outgoing);
        sends_.advance(*outgoing.qp);
        return;
    }
    // The buffer fills while the data streams in, so the slower of the two decides.
    const Time started = std::max(buffer_free_, now() - job.streaming);
    buffer_free_ = std::max(now(), started + buffer_rate_.time_for(job.size));
    Packet& packet = *outgoing.packet;
    if (job.size > 0) {
        trace(resource(Block::gather, 1), stage::fill_buffer, packet.request,
              {packet.reached, std::max(packet.reached, started), buffer_free_}, job.size);
        packet.reached = buffer_free_;
    }
    outgoing.ready = std::max(outgoing.ready, buffer_free_);
    transmitter_.send(std::move(outgoing));
}

}  // namespace hcasim::model
