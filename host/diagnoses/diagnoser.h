// Decides which incidents are mistakes, and tells each cause once. What a correct program may also meet, such
// as a short RNR wait or a dropped datagram, is only remembered, for the failure or hang that it may explain.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "host/diagnoses/setbacks.h"
#include "host/diagnoses/wording.h"

namespace hcasim::host {

class Diagnoser {
public:
    using Listener = Setbacks::Listener;

    Diagnoser(Wording wording, Listener listener, bool is_verbose)
        : wording_(std::move(wording)),
          listener_(listener),
          is_verbose_(is_verbose),
          setbacks_(std::move(listener), is_verbose) {}

    void report(const Incident& incident, Time now);
    void tell(const Diagnosis& diagnosis, Time when);
    // The run is over. If it is stuck or has failed, packets that were lost in silence may be why.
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
    void judge(const incident::InvalidRequest& invalid) { tell_cause_of(invalid); }
    void judge(const incident::ReceiveTooShort& receive) { tell_cause_of(receive); }
    void judge(const incident::AccessRefused& access) { tell_cause_of(access); }
    void judge(const incident::KeyRefused& key) { tell_cause_of(key); }
    void judge(const incident::DmaFailed& dma);
    void judge(const incident::RequestFailed& failed);
    void judge(const incident::ReceiveFailed& failed);
    void judge(const incident::Flushed& flushed);
    void judge(const incident::PostRefused& post);
    void judge(const incident::RoomMade& room);
    void judge(const incident::Setback& setback) { note(setback); }
    void judge(const incident::TransitionRefused& transition) { note(transition); }
    void judge(const incident::GidRefused& path) { note(path); }
    void judge(const incident::LockedMemoryExceeded& memory) { note(memory); }
    template <typename Fact>
    void judge(const Fact& fact) {
        tell(wording_.explain(fact), now_);
    }

    template <typename Fact>
    void note(const Fact& fact) {
        setbacks_.note(wording_.explain(fact), now_);
    }
    // For what makes a request fail.
    template <typename Fact>
    void tell_cause_of(const Fact& fact) {
        mark_explained(fact.request);
        tell(wording_.explain(fact), now_);
    }
    void mark_explained(RequestId request);
    bool is_explained(RequestId request) const;
    void tell_of_drops(bool is_stuck);

    Wording wording_;
    Listener listener_;
    bool is_verbose_;
    Setbacks setbacks_;
    Time now_{};
    std::set<std::string> told_;
    std::size_t mistakes_ = 0;
    ByQueue<incident::PacketLost> losses_;
    ByQueue<incident::ReceiverNotReady> rnr_naks_;
    ByQueue<RequestId> explained_;
    std::optional<Dated<incident::Flushed>> last_flush_;
    ByQueue<incident::PostRefused> full_queues_;
};

}  // namespace hcasim::host
