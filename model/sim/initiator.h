// An initiator's part in the phases of TLM-2.0's base protocol.
#pragma once

#include <optional>
#include <tlm>

#include "hcasim/platform/scheduler.h"

namespace hcasim::model {

class Initiator {
public:
    // `sender` is fired when a request that held up the next one has ended.
    explicit Initiator(Timer& sender) : sender_(sender) {}

    bool may_send() const { return unaccepted_ == nullptr; }
    // When the target will have taken every request so far.
    Time free() const { return free_; }

    // Both return when the answer arrives, if this call has brought it.
    std::optional<Time> send(tlm::tlm_fw_transport_if<>& target, tlm::tlm_generic_payload& transaction,
                             Time time) {
        tlm::tlm_phase phase = tlm::BEGIN_REQ;
        auto delay = Scheduler::delay_until(time);
        const tlm::tlm_sync_enum status = target.nb_transport_fw(transaction, phase, delay);
        if (status == tlm::TLM_ACCEPTED) {
            unaccepted_ = &transaction;
            return std::nullopt;
        }
        if (status == tlm::TLM_UPDATED && phase == tlm::END_REQ) {
            free_ = Scheduler::time_after(delay);
            return std::nullopt;
        }
        const Time answered = Scheduler::time_after(delay);
        if (status == tlm::TLM_UPDATED) {
            phase = tlm::END_RESP;
            target.nb_transport_fw(transaction, phase, delay);
        }
        return answered;
    }

    std::optional<Time> hear(const tlm::tlm_generic_payload& transaction, const tlm::tlm_phase& phase,
                             const sc_core::sc_time& delay) {
        const Time time = Scheduler::time_after(delay);
        if (&transaction == unaccepted_) {
            unaccepted_ = nullptr;
            free_ = time;
            sender_.fire_by(time);
        }
        return phase == tlm::BEGIN_RESP ? std::optional(time) : std::nullopt;
    }

private:
    Timer& sender_;
    const tlm::tlm_generic_payload* unaccepted_ = nullptr;  // the request whose END_REQ is still to come
    Time free_{};
};

}  // namespace hcasim::model
