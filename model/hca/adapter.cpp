// The blocks of an adapter, and how they are joined.
#include "hcasim/adapter.h"

#include <memory>
#include <string>
#include <vector>

#include "model/fabric/link_rate.h"
#include "model/fabric/numbering.h"
#include "model/hca/command_processor.h"
#include "model/hca/doorbells.h"
#include "model/hca/port_sockets.h"
#include "model/hca/processing_unit.h"

namespace hcasim::model {

namespace {

PortInfo describe_port(const Site& site) {
    const LinkRate rate = link_rate(site.parameters.link);
    PortInfo port;
    port.lid = site.lid;
    port.sm_lid = 1;
    port.node_guid = node_guid_of(site.lid);
    port.port_guid = port_guid_of(site.lid);
    port.mtu = static_cast<std::uint32_t>(site.parameters.link.mtu);
    port.active_width = rate.width_code;
    port.active_speed = rate.speed_code;
    port.data_rate = rate.data_rate;
    return port;
}

}  // namespace

// In the order of their construction, which also decides whose timer fires first when two are due together.
struct Adapter::Blocks {
    Blocks(const Site& site, PacketPool& packets);

    PortInfo port;
    MemoryTable memory;
    Pool<SendRequest> requests;
    QpTable qps;
    MulticastGroups groups;

    // Towards the host.
    DmaEngine dma;
    TableCache contexts;
    TableCache mtt;
    TableCache send_contexts;
    MsixTable msix;
    EventQueues eqs;
    CompletionQueues cqs;
    Completer completer;

    // Sending.
    SendScheduler sends;
    WqeFetch wqe_fetch;
    Doorbells doorbells;
    Transmitter transmitter;
    Gather gather;
    RetryTimers retry_timers;
    std::vector<std::unique_ptr<ProcessingUnit>> units;

    // Receiving.
    ReceiveFetch receive_fetch;
    Scatter scatter;
    AtomicUnit atomics;
    Executor executor;
    Receiver receiver;

    PortSockets port_sockets;
    CommandProcessor commands;
};

Adapter::Blocks::Blocks(const Site& site, PacketPool& packets)
    : port(describe_port(site)),
      dma("dma", site),
      contexts("context_cache", site, TableCache::Table::qp_contexts, dma),
      mtt("mtt_cache", site, TableCache::Table::mtt, dma),
      send_contexts("send_context_cache", site, TableCache::Table::send_contexts, dma),
      msix("msix", site, dma),
      eqs("eqs", site, dma, msix),
      cqs("cqs", site, dma, eqs, port.counters.diagnostics),
      completer("completer", site,
                {port.counters.diagnostics, cqs, eqs, wqe_fetch, receive_fetch, retry_timers}),
      sends("send_scheduler", site, completer, wqe_fetch, transmitter),
      wqe_fetch("wqe_fetch", site, dma, requests, completer, sends),
      doorbells("doorbells", site, qps, wqe_fetch, cqs, eqs),
      transmitter("transmitter", site, port, packets, sends),
      gather("gather", site, dma, transmitter, completer, sends),
      retry_timers("retry_timers", site, sends, port.counters.diagnostics),
      receive_fetch("receive_fetch", site, dma, eqs, qps, completer),
      scatter("scatter", site, memory, mtt, dma),
      atomics("atomics", site, memory, dma, scatter),
      executor("executor", site,
               {port.counters, memory, dma, eqs, receive_fetch, scatter, atomics, transmitter, retry_timers,
                completer, sends}),
      receiver("receiver", site, {port, qps, groups, contexts, scatter, executor, atomics}),
      port_sockets("port", site, port, packets, transmitter, receiver),
      commands(site, {port, memory, qps, groups, dma, contexts, send_contexts, eqs, cqs, receive_fetch,
                      retry_timers, completer, sends}) {
    const ProcessingUnit::Neighbours neighbours{memory, dma,         contexts,     send_contexts, mtt,
                                                gather, transmitter, retry_timers, completer,     sends};
    const auto unit_count = static_cast<std::uint16_t>(site.parameters.hca.processing_units);
    for (std::uint16_t index = 0; index < unit_count; ++index) {
        const std::string unit = "unit" + std::to_string(index);
        units.push_back(std::make_unique<ProcessingUnit>(unit.c_str(), site, index, neighbours));
        sends.add_unit(*units.back());
    }
    transmitter.connect_loopback(receiver);
}

Adapter::Adapter(const sc_core::sc_module_name& name, const Site& site, PacketPool& packets)
    : sc_module(name), blocks_(std::make_unique<Blocks>(site, packets)) {}

Adapter::~Adapter() = default;

tlm::tlm_target_socket<>& Adapter::bar() {
    return blocks_->doorbells.socket;
}

OptionalTargetSocket& Adapter::control_bar() {
    return blocks_->msix.socket;
}

tlm::tlm_initiator_socket<>& Adapter::dma() {
    return blocks_->dma.socket;
}

Firmware& Adapter::firmware() {
    return blocks_->commands;
}

bool Adapter::is_command_running() const {
    return blocks_->dma.serves_command();
}

const sc_core::sc_event& Adapter::command_done() const {
    return blocks_->dma.command_served();
}

OptionalInitiatorSocket& Adapter::port_out() {
    return blocks_->port_sockets.out;
}

OptionalTargetSocket& Adapter::port_in() {
    return blocks_->port_sockets.in;
}

PacketSink& Adapter::port() {
    return blocks_->receiver;
}

void Adapter::connect(PacketSink& far_end) {
    blocks_->transmitter.connect(far_end);
}

void Adapter::connect_loopback(PacketSink& sink) {
    blocks_->transmitter.connect_loopback(sink);
}

bool Adapter::is_port_active() const {
    return blocks_->port.active;
}

void Adapter::set_port_active(bool active) {
    if (active != blocks_->port.active && !blocks_->port.adapter_failed) {
        blocks_->port.active = active;
        blocks_->port.counters.link_downs += active ? 0 : 1;
        blocks_->eqs.raise_port_change(active);
    }
}

void Adapter::fail() {
    blocks_->port.active = false;
    blocks_->port.adapter_failed = true;
    blocks_->commands.abandon_qps();
    blocks_->eqs.raise_async(card::EventType::device_fatal, 0);
}

}  // namespace hcasim::model
