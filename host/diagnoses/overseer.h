// Takes a run's incidents, prints their diagnoses, and has the last word on the exit status.
#pragma once

#include <optional>

#include "hcasim/cluster.h"
#include "host/diagnoses/buffer_watch.h"
#include "host/diagnoses/diagnoser.h"
#include "host/diagnoses/options.h"

namespace hcasim::host {

class Overseer final : public IncidentSink {
public:
    explicit Overseer(const OversightOptions& options);

    // The cluster is built around this object, so it comes later, though before any incident.
    void attach(model::Cluster& cluster, std::int64_t adapters,
                const std::vector<std::unique_ptr<BusMemory>>& memories);

    void report(const Incident& incident) override { diagnoser_->report(incident, cluster_->now()); }
    void note_loan(const Loan& loan) override { buffers_.note_loan(loan, cluster_->now()); }
    void note_transfer(const Transfer& transfer) override {
        buffers_.note_transfer(transfer, cluster_->now());
    }
    void note_send_finished(RequestId request, bool succeeded) override {
        buffers_.note_send_finished(request, succeeded);
    }

    Diagnoser& diagnoser() { return *diagnoser_; }
    // Takes the status that the run would have had.
    int conclude(int status);

private:
    void tell_of_faults() const;

    const OversightOptions& options_;
    model::Cluster* cluster_ = nullptr;
    std::optional<Diagnoser> diagnoser_;
    BufferWatch buffers_;
};

}  // namespace hcasim::host
