#include "host/diagnoses/overseer.h"

#include <fmt/core.h>

#include "hcasim/firmware.h"
#include "host/launch/run.h"
#include "host/messages.h"

namespace hcasim::host {

Overseer::Overseer(const OversightOptions& options) : options_(options), buffers_(*this, options.strict) {
    follows_requests = options.strict;
}

void Overseer::attach(model::Cluster& cluster, std::int64_t adapters,
                      const std::vector<std::unique_ptr<BusMemory>>& memories) {
    cluster_ = &cluster;
    std::map<std::uint16_t, int> node_of_lid;
    for (int node = 0; node < static_cast<int>(memories.size()); ++node) {
        memories[node]->on_orphan = [this] { follows_requests = true; };
        for (int adapter = 0; adapter < adapters; ++adapter) {
            const std::uint16_t lid = cluster.node(node).firmware(adapter).query_port().lid;
            node_of_lid[lid] = node;
            buffers_.add_adapter(lid, *memories[node]);
        }
    }
    const auto print = [this](const Diagnosis& found, Time when) {
        if (options_.quiet) {
            return;
        }
        say(fmt::format("[{}] at {}: {}", found.cause, describe(when), found.what));
        if (!found.fix.empty()) {
            say("  fix: " + found.fix);
        }
    };
    diagnoser_.emplace(Wording(std::move(node_of_lid)), print, options_.verbose);
}

int Overseer::conclude(int status) {
    diagnoser_->finish(false);
    if (status != 0 && !options_.quiet) {
        if (const std::size_t left_out = diagnoser_->setbacks().tell_latest(); left_out > 0) {
            say(fmt::format("--verbose also tells of {}", count_of(left_out, "earlier failure")));
        }
    }
    if (status == 0 && options_.strict && diagnoser_->mistakes() > 0) {
        say(fmt::format("--strict fails this run for {}", count_of(diagnoser_->mistakes(), "mistake")));
        status = exit_own_failure;
    }
    if (options_.faults.touches_fabric() && !options_.quiet) {
        tell_of_faults();
    }
    if (status != 0 && !options_.faults.empty()) {
        say("to repeat this run: " + options_.repeating_command);
    }
    return status;
}

// A test that passed under a fault that never struck has shown nothing.
void Overseer::tell_of_faults() const {
    const FaultTally tally = cluster_->fault_tally();
    std::string line = fmt::format("faults: of {}, {} lost and {} delayed", count_of(tally.packets, "packet"),
                                   tally.lost, tally.delayed);
    if (const std::size_t planned = options_.faults.outages.size(); planned > 0) {
        line += fmt::format("; {} of {} began", tally.outages, count_of(planned, "outage"));
    }
    say(line);
}

}  // namespace hcasim::host
