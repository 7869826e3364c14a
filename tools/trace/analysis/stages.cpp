#include "tools/trace/analysis/stages.h"

#include <array>

namespace hcasim::trace {
namespace {

constexpr std::pair<std::string_view, std::string_view> stage_meanings[] = {
    {"post_send", "the driver writes the WQE"},
    {"call", "enter ibv_post_send"},
    {"lock", "take the send queue's lock"},
    {"build_wqe", "write the WQE's control segment"},
    {"build_segment", "write the data's address into the WQE"},
    {"copy_inline", "copy the data into the WQE"},
    {"barrier", "order the stores"},
    {"ring_doorbell", "store to the doorbell register"},
    {"copy_blueflame", "copy the WQE to the BlueFlame page"},
    {"flush", "flush the write-combining buffer"},
    {"stamp", "mark a spare WQE as stale"},
    {"unlock", "release the send queue's lock"},
    {"await_fetch", "the adapter has not looked at the queue yet"},
    {"doorbell", "the doorbell crosses PCIe"},
    {"blueflame", "the WQE itself crosses PCIe"},
    {"blueflame_as_doorbell", "the queue is busy, so the copy only rings"},
    {"wqe_fetch", "DMA read of the WQE"},
    {"wqe_fetch_shared", "DMA read of this WQE along with others"},
    {"await_unit", "the processing unit is taken"},
    {"context_fetch", "DMA read of the QP's context: a cache miss"},
    {"mtt_fetch", "DMA read of page translations: a cache miss"},
    {"page_list_fetch", "DMA read of the pages to register"},
    {"process_wqe", "check keys, build the first packet"},
    {"process_packet", "build the later packets"},
    {"process_response", "build the response"},
    {"gather", "DMA read of the payload"},
    {"fill_buffer", "fill the port's packet buffer"},
    {"transmit_pipeline", "through the transmitter"},
    {"wire", "put the packet's bits on the link"},
    {"loopback", "back into the same adapter"},
    {"switch", "to the switch, and through it"},
    {"cable", "along the cable to the adapter"},
    {"receive_packet", "check the headers"},
    {"receive_pipeline", "through the receiver"},
    {"receive_stall", "the receiver waits for a DMA read"},
    {"await_scatter", "behind earlier packets"},
    {"scatter", "find where the payload goes"},
    {"atomic_fetch", "DMA read of the operand"},
    {"atomic_execute", "the atomic operation"},
    {"payload_write", "DMA write of the payload"},
    {"rnr_timer", "no receive was posted: wait, then send again"},
    {"ack_timeout", "no answer came: wait, then send again"},
    {"await_resend", "the packet was dropped and is sent again"},
    {"await_completion", "until it is acknowledged, or flushed"},
    {"await_cq_record", "the adapter checks that the CQ has room"},
    {"cqe_write", "DMA write of the CQE"},
    {"await_event", "moderation, or the CQ or EQ was not armed"},
    {"eqe_write", "DMA write of the event"},
    {"msix", "the interrupt crosses PCIe, behind the CQE"},
    {"interrupt", "the kernel's interrupt handler"},
    {"wake_up", "the thread wakes, takes the event and rearms"},
    {"await_poll", "the CQE lies in memory until the next poll"},
    {"poll", "ibv_poll_cq reads the CQE"},
    {"untraced", "the trace does not say"},
};

}  // namespace

Layer layer_of(std::string_view stage, const Resource& resource) {
    switch (resource.block) {
        case Block::cpu:
            return Layer::cpu;
        case Block::link:
        case Block::fabric_switch:
            return Layer::wire;
        case Block::processing_unit:
        case Block::transport:
            return Layer::adapter;
        case Block::gather:
            return stage == "fill_buffer" ? Layer::adapter : Layer::pcie;
        case Block::scatter:
            return stage == "atomic_fetch" ? Layer::pcie : Layer::adapter;
        default:
            return stage == "await_completion" || stage == "await_event" ? Layer::adapter : Layer::pcie;
    }
}

std::string_view key_of(Layer layer) {
    constexpr std::array<std::string_view, 4> keys = {"cpu", "pcie", "adapter", "wire"};
    return keys.at(static_cast<std::size_t>(layer));
}

std::string_view title_of(Layer layer) {
    constexpr std::array<std::string_view, 4> titles = {"CPU", "PCIe", "adapter", "wire"};
    return titles.at(static_cast<std::size_t>(layer));
}

std::string place_of(const Step& step) {
    const Layer layer = layer_of(step.stage, step.resource);
    const std::string node = layer == Layer::wire ? "" : "node " + std::to_string(step.resource.node) + " ";
    return node + std::string(title_of(layer));
}

std::map<Layer, Time> time_by_layer(const TracedRequest& request) {
    std::map<Layer, Time> totals;
    for (const Step& step : request.steps) {
        totals[layer_of(step.stage, step.resource)] += step.total();
    }
    return totals;
}

std::string_view meaning_of(std::string_view stage) {
    for (const auto& [name, meaning] : stage_meanings) {
        if (name == stage) {
            return meaning;
        }
    }
    return "";
}

}  // namespace hcasim::trace
