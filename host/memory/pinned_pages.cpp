#include "host/memory/pinned_pages.h"

#include <utility>

namespace hcasim::host {

PinnedPages::PinnedPages(std::shared_ptr<AddressSpace> owner, UserAddress first, UserAddress past)
    : space(std::move(owner)), start(first), end(past) {
    PinnedRun& whole = runs_[start];
    whole.start = start;
    whole.end = end;
    if (!space) {
        whole.whereabouts = PinnedRun::Whereabouts::orphaned;
        whole.orphans = std::make_shared<OrphanedPages>();
    }
}

bool PinnedPages::identify_shared_pages() {
    if (space->is_private) {
        return false;
    }
    bool has_any = false;
    space->shared.reread();
    for (const auto& entry : space->shared.by_object()) {
        const MapsLine& mapping = entry.second;
        change_at(mapping.start, mapping.end, [&](PinnedRun& run) {
            run.object = mapping.object;
            run.origin = mapping.origin;
            has_any = true;
        });
    }
    return has_any;
}

void PinnedPages::change_at(UserAddress present_start, UserAddress present_end, const Change& change) {
    // Until some pages move, the runs are in the order of their present addresses.
    const bool is_in_order = !has_moved_;
    for (auto run = is_in_order ? std::prev(runs_.upper_bound(std::max(present_start, start)))
                                : runs_.begin();
         run != runs_.end() && (!is_in_order || run->first < present_end); ++run) {
        run = change_part(run, run->second.shift, present_start, present_end, change);
    }
}

void PinnedPages::change_in(const SharedObject& object, std::uint64_t first_offset, std::uint64_t past_offset,
                            const Change& change) {
    for (auto run = runs_.begin(); run != runs_.end(); ++run) {
        if (run->second.object == object) {
            run = change_part(run, -run->second.origin, first_offset, past_offset, change);
        }
    }
}

PinnedPages::Place PinnedPages::change_part(Place run, std::uint64_t shift, std::uint64_t from,
                                            std::uint64_t to, const Change& change) {
    const std::uint64_t first = run->second.start + shift;
    const std::uint64_t past = run->second.end + shift;
    if (std::max(first, from) >= std::min(past, to)) {
        return run;
    }
    if (first < from) {
        run = split(run, from - shift);
    }
    if (to < past) {
        split(run, to - shift);
    }
    change(run->second);
    has_moved_ = has_moved_ || run->second.shift != 0;
    return run;
}

PinnedPages::Place PinnedPages::split(Place run, UserAddress name) {
    PinnedRun rest = run->second;
    rest.start = run->second.end = name;
    return runs_.emplace_hint(std::next(run), name, std::move(rest));
}

std::pair<UserAddress, UserAddress> PinnedPages::span() const {
    if (!has_moved_) {
        return {start, end};
    }
    std::pair<UserAddress, UserAddress> span{~UserAddress{}, 0};
    for (const auto& [name, run] : runs_) {
        span = {std::min(span.first, run.present_start()), std::max(span.second, run.present_end())};
    }
    return span;
}

}  // namespace hcasim::host
