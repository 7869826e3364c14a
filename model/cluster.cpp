#include "hcasim/cluster.h"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#include "hcasim/adapter.h"
#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "model/fabric/numbering.h"
#include "model/fabric/switch.h"
#include "model/fault_injector.h"
#include "model/pcie/pcie_link.h"

namespace hcasim::model {

// The link answers for these pages itself, so they may be anywhere.
constexpr BusAddress table_pages_address = 0xe0000000;
constexpr std::uint32_t table_pages = 4096;

// An adapter in its PCIe slot.
class PcieSlot final : public sc_core::sc_module {
public:
    PcieSlot(const sc_core::sc_module_name& name, const Site& site, HostMemory& memory, WatchedWords& watched,
             PacketPool& packets)
        : sc_module(name),
          node(site.node),
          lid(site.lid),
          link("pcie", site, memory, watched),
          adapter("hca", site, packets) {
        link.mmio.bind(adapter.bar());
        adapter.dma().bind(link.dma);
        adapter.firmware().map_icm(table_pages_address, table_pages);
    }

    int node;
    std::uint16_t lid;
    PcieLink link;
    Adapter adapter;
};

class Machine final : public sc_core::sc_module, public Node {
public:
    Machine(const sc_core::sc_module_name& name, Site site, HostMemory& memory, WatchedWords& watched,
            PacketPool& packets)
        : sc_module(name),
          watched_(watched),
          cores_(site.parameters.host.cores),
          activities_(site.parameters.host.adapters) {
        const std::int64_t adapters = site.parameters.host.adapters;
        for (std::int64_t adapter = 0; adapter < adapters; ++adapter) {
            site.adapter = static_cast<std::uint8_t>(adapter);
            site.lid = lid_of(site.parameters, site.node, site.adapter);
            site.activity = &activities_[site.adapter];
            const std::string slot = "slot" + std::to_string(site.adapter);
            slots_.push_back(std::make_unique<PcieSlot>(slot.c_str(), site, memory, watched, packets));
        }
    }

    const std::vector<std::unique_ptr<PcieSlot>>& slots() const { return slots_; }

    Cores& cores() override { return cores_; }
    Firmware& firmware(int adapter) override { return slots_.at(adapter)->adapter.firmware(); }
    const Activity& activity(int adapter) const override { return activities_.at(adapter); }

    void mmio_write(int adapter, Time time, std::uint64_t offset, const void* data,
                    std::size_t size) override {
        // A UAR and its BlueFlame page stand for the core, as each belongs to one context.
        const auto uar = static_cast<std::uint32_t>(offset / card::uar_page_bytes % card::uar_count);
        slots_.at(adapter)->link.stores().add(time, uar, offset, static_cast<const std::uint8_t*>(data),
                                              size);
    }

    void on_interrupt(int adapter, std::function<void(int vector)> handler) override {
        slots_.at(adapter)->link.on_interrupt([this, handler = std::move(handler)](int vector) {
            if (handler) {
                handler(vector);
            }
            watched_.notice_stores();
        });
    }

    Time next_arrival() const override {
        Time first = never;
        for (const auto& slot : slots_) {
            first = std::min(first, slot->link.next_arrival());
        }
        return first;
    }

private:
    WatchedWords& watched_;
    Cores cores_;
    std::vector<Activity> activities_;
    std::vector<std::unique_ptr<PcieSlot>> slots_;
};

struct Cluster::Parts {
    Parts(config::Parameters settings, const std::vector<HostMemory*>& memories, ProbeSink* probes,
          IncidentSink* incidents, const FaultPlan& plan)
        : parameters(std::move(settings)),
          lookahead(PcieLink::least_write_latency(parameters)),
          incidents(incidents),
          faults({scheduler, parameters, probes, 0, 0, 0, incidents}, plan) {
        Site site{scheduler, parameters, probes, 0, 0, 0, incidents};
        if (parameters.link.topology == "switch") {
            fabric_switch = std::make_unique<Switch>("switch", site);
        } else if (memories.size() > 2) {
            throw std::invalid_argument("a cable joins only two nodes; use --set link.topology=switch");
        }
        for (const auto count = static_cast<std::uint16_t>(memories.size()); site.node < count; ++site.node) {
            const std::string name = "node" + std::to_string(site.node);
            machines.push_back(
                std::make_unique<Machine>(name.c_str(), site, *memories[site.node], watched, packets));
            for (const auto& slot : machines.back()->slots()) {
                faults.watch(slot->node, slot->adapter);
            }
        }
        if (fabric_switch) {
            connect_to_switch();
        } else if (machines.size() == 2) {
            connect_directly();
        }
    }

    PacketSink& port_of(PcieSlot& slot) {
        return faults.arriving(slot.node, slot.adapter, slot.adapter.port());
    }
    void connect(PcieSlot& slot, PacketSink& far_end) {
        slot.adapter.connect(faults.leaving(slot.node, slot.adapter, far_end));
    }

    void connect_to_switch() {
        for (const auto& machine : machines) {
            for (const auto& slot : machine->slots()) {
                connect(*slot, fabric_switch->add_port(slot->lid, port_of(*slot)));
            }
        }
    }

    void connect_directly() {
        for (std::size_t index = 0; index < machines[0]->slots().size(); ++index) {
            PcieSlot& one = *machines[0]->slots()[index];
            PcieSlot& other = *machines[1]->slots()[index];
            connect(one, port_of(other));
            connect(other, port_of(one));
        }
    }

    void run_next_action() {
        const auto action = actions.extract(actions.begin());
        if (!actions.empty()) {
            action_timer.fire_by(actions.begin()->first);
        }
        action.mapped()();
        watched.notice_stores();
    }

    config::Parameters parameters;
    Time lookahead;
    IncidentSink* incidents;
    Scheduler scheduler{"scheduler", Scheduler::Mode::decoupled};
    PacketPool packets;
    WatchedWords watched;
    FaultInjector faults;
    std::unique_ptr<Switch> fabric_switch;
    std::vector<std::unique_ptr<Machine>> machines;
    std::multimap<Time, std::function<void()>> actions;
    Timer action_timer{scheduler, [this] { run_next_action(); }};
};

Cluster::Cluster(const config::Parameters& parameters, const std::vector<HostMemory*>& memories,
                 ProbeSink* probes, IncidentSink* incidents, const FaultPlan& faults)
    : parts_(std::make_unique<Parts>(parameters, memories, probes, incidents, faults)) {}

Cluster::~Cluster() = default;

Node& Cluster::node(int index) {
    return *parts_->machines.at(index);
}

IncidentSink* Cluster::incidents() const {
    return parts_->incidents;
}

FaultTally Cluster::fault_tally() const {
    return parts_->faults.tally();
}

bool Cluster::awaits_outage() const {
    return parts_->faults.has_timed_work();
}

Time Cluster::now() const {
    return parts_->scheduler.now();
}

Time Cluster::next_event() const {
    parts_->watched.notice_stores();
    return parts_->scheduler.next_event();
}

// A packet has to pass the pipelines of two adapters. Each was rounded to a picosecond.
Time Cluster::remote_lookahead() const {
    const config::HcaParameters& hca = parts_->parameters.hca;
    return lookahead() +
           std::max(from_ns((hca.transmit_latency + hca.receive_latency) * 1e9 / hca.clock) - Time{2},
                    Time{});
}

Time Cluster::lookahead() const {
    return parts_->lookahead;
}

void Cluster::run_until(Time limit) {
    parts_->watched.notice_stores();
    parts_->scheduler.run_until(limit);
}

void Cluster::pause() {
    parts_->scheduler.pause();
}

void Cluster::drive(const std::function<void()>& driver) {
    parts_->scheduler.drive(driver);
}

void Cluster::schedule(Time time, std::function<void()> action) {
    parts_->actions.emplace(std::max(time, now()), std::move(action));
    parts_->action_timer.fire_by(time);
}

}  // namespace hcasim::model
