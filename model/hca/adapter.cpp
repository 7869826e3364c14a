#include "model/hca/adapter.h"

#include <memory>
#include <string>

#include "model/fabric/link_rate.h"
#include "model/fabric/numbering.h"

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

Adapter::Adapter(const sc_core::sc_module_name& name, const Site& site, PacketPool& packets)
    : sc_module(name),
      port_(describe_port(site)),
      dma_("dma", site),
      contexts_("context_cache", site, TableCache::Table::qp_contexts, dma_),
      mtt_("mtt_cache", site, TableCache::Table::mtt, dma_),
      eqs_("eqs", site, dma_),
      cqs_("cqs", site, dma_, eqs_),
      completer_("completer", site, {cqs_, eqs_, wqe_fetch_, receive_fetch_, retry_timers_}),
      sends_(completer_, wqe_fetch_, units_),
      wqe_fetch_("wqe_fetch", site, dma_, requests_, completer_, sends_),
      doorbells_("doorbells", site, qps_, wqe_fetch_, cqs_, eqs_),
      transmitter_("transmitter", site, port_, packets, sends_),
      gather_("gather", site, dma_, transmitter_, completer_, sends_),
      retry_timers_("retry_timers", site, sends_),
      receive_fetch_("receive_fetch", site, dma_, eqs_, qps_, completer_),
      scatter_("scatter", site, memory_, mtt_, dma_),
      atomics_("atomics", site, memory_, dma_, scatter_),
      executor_("executor", site,
                {port_.counters, memory_, dma_, eqs_, receive_fetch_, scatter_, atomics_, transmitter_,
                 retry_timers_, completer_, sends_}),
      receiver_("receiver", site, {port_, qps_, groups_, contexts_, scatter_, executor_}),
      commands_(site.parameters, {port_, memory_, qps_, groups_, dma_, contexts_, eqs_, cqs_, receive_fetch_,
                                  retry_timers_, completer_, sends_}) {
    const ProcessingUnit::Neighbours neighbours{memory_,      dma_,          contexts_,  mtt_,  gather_,
                                                transmitter_, retry_timers_, completer_, sends_};
    for (std::uint16_t index = 0; index < site.parameters.hca.processing_units; ++index) {
        const std::string unit = "unit" + std::to_string(index);
        units_.push_back(std::make_unique<ProcessingUnit>(unit.c_str(), site, index, neighbours));
    }
    transmitter_.connect_loopback(receiver_);
}

void Adapter::set_port_active(bool active) {
    if (active != port_.active && !port_.adapter_failed) {
        port_.active = active;
        eqs_.raise_port_change(active);
    }
}

void Adapter::fail() {
    port_.active = false;
    port_.adapter_failed = true;
    commands_.abandon_qps();
    eqs_.raise_async(mlx4::EventType::device_fatal, 0);
}

}  // namespace hcasim::model
