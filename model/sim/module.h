// What every block has: the time, the parameters, and a way to emit probes.
#pragma once

#include <cmath>
#include <cstdint>
#include <systemc>

#include "hcasim/platform/site.h"

namespace hcasim::model {

struct Stay {
    Time queued;
    Time started;
    Time ended;
};

class Module : public sc_core::sc_module {
protected:
    Module(const sc_core::sc_module_name& name, const Site& site, Block block, std::uint16_t unit = 0)
        : sc_module(name), site_(site), resource_{site.node, site.adapter, block, unit} {}

    Time now() const { return site_.scheduler.now(); }
    Scheduler& scheduler() const { return site_.scheduler; }
    const config::Parameters& parameters() const { return site_.parameters; }
    std::uint16_t lid() const { return site_.lid; }
    Time cycles(double count) const { return Time(std::llround(count * 1e12 / parameters().hca.clock)); }

    RequestId send_id(std::uint32_t qpn, std::uint32_t wqe) const {
        return request_id(lid(), WorkQueue::send, qpn, wqe);
    }

    Stay since(Time started) const { return {started, started, now()}; }
    Resource resource(Block block, std::uint16_t unit = 0) const {
        return {site_.node, site_.adapter, block, unit};
    }

    using ActivityCount = std::uint64_t Activity::*;
    void tally(ActivityCount counter) const {
        if (site_.activity != nullptr) {
            ++(site_.activity->*counter);
        }
    }

    void report(const Incident& incident) const {
        if (site_.incidents != nullptr) {
            site_.incidents->report(incident);
        }
    }
    // Null unless the observer wants to hear of every request.
    IncidentSink* follower() const {
        return site_.incidents != nullptr && site_.incidents->follows_requests ? site_.incidents : nullptr;
    }

    using sc_module::trace;
    bool tracing() const { return site_.probes != nullptr; }
    void trace(const Probe& probe) const {
        if (tracing()) {
            site_.probes->record(probe);
        }
    }
    void trace(const Resource& where, const Stage& stage, RequestId request, const Stay& stay,
               std::uint32_t bytes = 0, const Evidence& evidence = {}) const {
        if (tracing()) {
            trace({stage, where, request, RequestId::none, stay.queued, stay.started, stay.ended, bytes,
                   evidence});
        }
    }
    void trace(const Stage& stage, RequestId request, const Stay& stay, std::uint32_t bytes = 0,
               const Evidence& evidence = {}) const {
        trace(resource_, stage, request, stay, bytes, evidence);
    }

private:
    Site site_;
    Resource resource_;
};

}  // namespace hcasim::model
