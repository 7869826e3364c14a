// Failures that a program may well survive. Libraries probe limits on purpose, so these are told only if the
// user asks, or if the run fails.
#pragma once

#include <deque>
#include <functional>

#include "host/diagnoses/wording.h"

namespace hcasim::host {

class Setbacks {
public:
    using Listener = std::function<void(const Diagnosis&, Time)>;

    Setbacks(Listener listener, bool tells_at_once)
        : listener_(std::move(listener)), tells_at_once_(tells_at_once) {}

    void note(const Diagnosis& diagnosis, Time when);
    // The run has failed, most likely over one of the last. Returns how many it left out.
    std::size_t tell_latest() const;

private:
    Listener listener_;
    bool tells_at_once_;
    std::deque<std::pair<Diagnosis, Time>> latest_;
    std::size_t forgotten_ = 0;
};

}  // namespace hcasim::host
