// Decides which incidents are mistakes, and tells each cause once. What a correct program may also meet, such
// as a short RNR wait or a dropped datagram, is only remembered, for the failure or hang that it may explain.
#pragma once

#include <map>
#include <set>
#include <string>

#include "host/diagnoses/setbacks.h"
#include "host/diagnoses/wording.h"

namespace hcasim::host {

class Diagnoser {
public:
    using Listener = Setbacks::Listener;

    Diagnoser(Wording wording, Listener listener, bool is_verbose)
        : wording_(std::move(wording)), listener_(listener), setbacks_(std::move(listener), is_verbose) {}

    void report(const Incident& incident, Time now);
    void tell(const Diagnosis& diagnosis, Time when);
    // The run is over. If it is stuck, packets that were lost in silence may be why.
    void finish(bool is_stuck);
    Setbacks& setbacks() { return setbacks_; }

    std::size_t mistakes() const { return mistakes_; }
    // When a request of this QP last found no receive, or -1 ps.
    Time last_rnr_nak(const incident::Queue& qp) const;

private:
    template <typename Fact>
    struct Dated {
        Fact fact;
        Time first{};
        Time last{};
    };
    // By the LID and number of the queue that posted the request.
    template <typename Fact>
    using ByQueue = std::map<std::pair<std::uint16_t, std::uint32_t>, Dated<Fact>>;

    void judge(const incident::PacketLost& lost);
    void judge(const incident::ReceiverNotReady& refusal);
    void judge(const incident::RnrWait& wait);
    void judge(const incident::InvalidRequest& invalid);
    void judge(const incident::RequestFailed& failed);
    void judge(const incident::PostRefused& post);
    void judge(const incident::RoomMade& room);
    void judge(const incident::Setback& setback) { setbacks_.note(wording_.explain(setback), now_); }
    template <typename Fact>
    void judge(const Fact& fact) {
        tell(wording_.explain(fact), now_);
    }

    Wording wording_;
    Listener listener_;
    Setbacks setbacks_;
    Time now_{};
    std::set<std::string> told_;
    std::size_t mistakes_ = 0;
    ByQueue<incident::PacketLost> losses_;
    ByQueue<incident::ReceiverNotReady> rnr_naks_;
    ByQueue<incident::InvalidRequest> invalid_requests_;
    ByQueue<incident::PostRefused> full_queues_;
};

}  // namespace hcasim::host
