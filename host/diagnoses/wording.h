// What to say about each incident. When to say it is the Diagnoser's business.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "hcasim/incident.h"

namespace hcasim::host {

struct Diagnosis {
    std::string cause;  // its name in docs/diagnoses.md
    std::string what;
    std::string fix;
    bool is_mistake = true;  // or the result of an injected fault
};

// The queue that a request was posted to.
incident::Queue queue_holding(RequestId request);
std::string name_of_qp_state(std::uint32_t state);
// Such as "1 byte" and "2 bytes".
std::string count_of(std::uint64_t count, const char* noun);
// Such as "status 12 (RETRY_EXC_ERR)".
std::string name_of_status(card::Syndrome syndrome);

class Wording {
public:
    explicit Wording(std::map<std::uint16_t, int> node_of_lid) : node_of_lid_(std::move(node_of_lid)) {}

    Diagnosis explain(const incident::Setback& setback) const;

    // The network's.
    Diagnosis explain(const incident::PacketLost& lost) const;
    Diagnosis explain_retries(const incident::RequestFailed& failed,
                              const std::optional<incident::PacketLost>& lost) const;
    Diagnosis explain(const incident::ReceiverNotReady& refusal, const std::string& waited) const;
    Diagnosis explain_stall(const incident::ReceiverNotReady& refusal) const;
    Diagnosis explain(const incident::RequestFailed& failed, const incident::ReceiverNotReady& refusal) const;
    Diagnosis explain(const incident::InvalidRequest& invalid) const;
    Diagnosis explain(const incident::ReadsBeyondDepth& reads) const;
    Diagnosis explain(const incident::ReceiveTooShort& receive) const;

    // Those of single requests.
    Diagnosis explain(const incident::RequestFailed& failed) const;
    Diagnosis explain(const incident::ReceiveFailed& failed) const;
    Diagnosis explain(const incident::KeyRefused& key) const;
    Diagnosis explain(const incident::DmaFailed& dma) const;
    Diagnosis explain(const incident::Flushed& flushed) const;
    Diagnosis explain(const incident::EarlyDoorbell& doorbell) const;

    // Memory's.
    Diagnosis explain(const incident::AccessRefused& access) const;
    Diagnosis explain(const incident::LockedMemoryExceeded& memory) const;
    Diagnosis explain(const incident::UnmappedBufferUsed& buffer) const;
    Diagnosis explain(const incident::MemoryUnreachable& memory) const;
    Diagnosis explain(const incident::BufferChanged& buffer) const;

    // The queues'.
    Diagnosis explain(const incident::CqOverrun& overrun) const;
    Diagnosis explain(const incident::PostRefused& post) const;
    Diagnosis explain(const incident::TransitionRefused& transition) const;
    Diagnosis explain(const incident::GidRefused& path) const;
    Diagnosis explain(const incident::SilentCq& silent) const;
    static Diagnosis explain(const incident::EventsOwed& events);
    Diagnosis explain(const incident::StuckSends& sends) const;

private:
    std::string place(std::uint16_t lid) const;
    std::string queue(const char* kind, const incident::Queue& queue) const;
    std::string request(RequestId request) const;

    std::map<std::uint16_t, int> node_of_lid_;
};

}  // namespace hcasim::host
