#include "host/diagnoses/setbacks.h"

#include <algorithm>

namespace hcasim::host {

void Setbacks::note(const Diagnosis& diagnosis, Time when) {
    constexpr std::size_t most_kept = 8;
    const auto repeated = std::find_if(latest_.begin(), latest_.end(),
                                       [&](const auto& kept) { return kept.first.what == diagnosis.what; });
    if (repeated != latest_.end()) {
        latest_.erase(repeated);
    } else if (tells_at_once_) {
        listener_(diagnosis, when);
    }
    latest_.emplace_back(diagnosis, when);
    if (latest_.size() > most_kept) {
        latest_.pop_front();
        ++forgotten_;
    }
}

std::size_t Setbacks::tell_latest() const {
    if (tells_at_once_) {
        return 0;
    }
    for (const auto& [diagnosis, when] : latest_) {
        listener_(diagnosis, when);
    }
    return forgotten_;
}

}  // namespace hcasim::host
