#include "host/memory/page_tracker.h"

#include <algorithm>
#include <boost/icl/interval_set.hpp>

#include "hcasim/card/ring.h"

namespace hcasim::host {

using Whereabouts = PinnedRun::Whereabouts;

PageTracker::IndexEntry PageTracker::entry_of(PinnedPages& pages) {
    const auto [start, end] = pages.span();
    return {pages.space.get(), card::ceil_log2(end - start), start, &pages};
}

void PageTracker::add(PinnedPages& pages, bool is_payload) {
    if (is_payload && pages.identify_shared_pages()) {
        sharers_.insert(&pages);
    }
    index_.emplace(entry_of(pages), is_payload);
}

void PageTracker::remove(PinnedPages& pages) {
    index_.erase(entry_of(pages));
    sharers_.erase(&pages);
}

void PageTracker::change_at(const AddressSpace& space, Span range,
                            const std::function<void(PinnedRun&, bool)>& change) {
    // A change may move a pin in the index, so they are taken out first.
    std::vector<decltype(index_)::node_type> nearby;
    auto entry = index_.lower_bound({&space, 0, 0, nullptr});
    while (entry != index_.end() && std::get<0>(entry->first) == &space) {
        const std::uint32_t log_size = std::get<1>(entry->first);
        const UserAddress earliest = range.first - std::min<UserAddress>(range.first, 1ULL << log_size);
        const auto past = index_.lower_bound({&space, log_size, range.second, nullptr});
        for (entry = index_.lower_bound({&space, log_size, earliest, nullptr}); entry != past;) {
            nearby.push_back(index_.extract(entry++));
        }
        entry = index_.lower_bound({&space, log_size + 1, 0, nullptr});
    }
    for (auto& node : nearby) {
        PinnedPages& pages = *std::get<3>(node.key());
        pages.change_at(range.first, range.second, [&](PinnedRun& run) { change(run, node.mapped()); });
        node.key() = entry_of(pages);
        index_.insert(std::move(node));
    }
}

std::optional<PageTracker::Span> PageTracker::find_need_of_spare(AddressSpace& space, Span range) {
    if (sharers_.empty()) {
        return std::nullopt;
    }
    std::optional<Span> need;
    change_at(space, range, [&](PinnedRun& run, bool) {
        if (need || !run.is_mapped() || !run.object) {
            return;
        }
        space.shared.reread();
        const MapsLine* mapping = space.shared.at(run.present_start());
        if (mapping != nullptr && mapping->object == run.object) {
            need = {std::max(mapping->start, range.first), std::min(mapping->end, range.second)};
        } else {
            run.whereabouts = Whereabouts::adrift;
        }
    });
    return need;
}

void PageTracker::note_spare(AddressSpace& space, Span range, UserAddress spare) {
    std::shared_ptr<const SpareMapping> mapping;
    change_at(space, range, [&](PinnedRun& run, bool) {
        if (!run.is_mapped() || !run.object) {
            return;
        }
        if (spare == 0) {
            run.whereabouts = Whereabouts::adrift;
            return;
        }
        if (!mapping) {
            mapping = space.shared.add_spare({spare, spare + (range.second - range.first), *run.object});
        }
        run.shift += spare - range.first;
        run.spare = mapping;
    });
    on_orphan_();
}

PageTracker::Receipt PageTracker::detach(AddressSpace& space, Span range) {
    std::shared_ptr<OrphanedPages> orphans;  // shared, as pins of one page go on seeing each other's writes
    change_at(space, range, [&](PinnedRun& run, bool is_payload) {
        if (!run.is_mapped() || run.object) {
            return;
        }
        if (!orphans) {
            orphans = std::make_shared<OrphanedPages>();
            orphans->receipt = ++latest_receipt_;
        }
        orphans->adopt(space, run.present_start(), run.present_end());
        run.whereabouts = Whereabouts::orphaned;
        run.orphans = orphans;
        if (is_payload) {
            on_orphan_();
        }
    });
    return orphans ? orphans->receipt : 0;
}

void PageTracker::reattach(AddressSpace& space, Receipt receipt, Span range, UserAddress address) {
    const std::uint64_t shift = address - range.first;
    change_at(space, range, [&](PinnedRun& run, bool) {
        // A call may fail after it has unmapped what was in its way.
        if (run.orphans && run.orphans->receipt == receipt &&
            space.has_readable_ends(run.present_start() + shift, run.end - run.start)) {
            std::exchange(run.orphans, nullptr)
                ->hand_back(space, run.present_start(), run.present_end(), shift);
            run.whereabouts = Whereabouts::mapped;
            run.shift += shift;
        }
    });
}

void PageTracker::cut(const SharedObject& object, Span offsets) {
    for (PinnedPages* pages : sharers_) {
        pages->change_in(object, offsets.first, offsets.second, [](PinnedRun& run) {
            run.whereabouts = Whereabouts::lost;
            run.object.reset();
            run.spare.reset();
        });
    }
}

void PageTracker::for_each_sighting(const PinnedRun& run, UserAddress from, UserAddress to,
                                    const std::function<void(const Sighting&)>& visit) const {
    if (!run.object || !for_each_space) {
        return;
    }
    for_each_space([&](AddressSpace& space) {
        for (auto [entry, past] = space.shared.by_object().equal_range(*run.object); entry != past; ++entry) {
            const MapsLine& mapping = entry->second;
            const std::uint64_t first = std::max(from - run.origin, mapping.start - mapping.origin);
            const std::uint64_t until = std::min(to - run.origin, mapping.end - mapping.origin);
            if (first < until) {
                visit({space, mapping.origin + first, until - first});
            }
        }
    });
}

std::uint64_t PageTracker::pinned_bytes(const AddressSpace& space) const {
    std::uint64_t count = 0;
    for (auto entry = index_.lower_bound({&space, 0, 0, nullptr});
         entry != index_.end() && std::get<0>(entry->first) == &space; ++entry) {
        const PinnedPages& pages = *std::get<3>(entry->first);
        count += (pages.end + page_bytes - 1) / page_bytes - pages.start / page_bytes;
    }
    return count * page_bytes;
}

std::vector<PageTracker::Span> PageTracker::registered_pages(const AddressSpace& space) const {
    boost::icl::interval_set<UserAddress> numbers;
    const auto add_pages = [&](UserAddress from, UserAddress to) {
        numbers += boost::icl::interval<UserAddress>::right_open(from / page_bytes,
                                                                 (to + page_bytes - 1) / page_bytes);
    };
    for (auto entry = index_.lower_bound({&space, 0, 0, nullptr});
         entry != index_.end() && std::get<0>(entry->first) == &space; ++entry) {
        for (const auto& [name, run] : std::get<3>(entry->first)->runs()) {
            if (entry->second && run.is_mapped() && !run.spare) {
                add_pages(run.present_start(), run.present_end());
            }
        }
    }
    for (const PinnedPages* pages : sharers_) {
        for (const auto& [name, run] : pages->runs()) {
            for_each_sighting(run, run.start, run.end, [&](const Sighting& seen) {
                if (&seen.space == &space && !space.shared.is_spare(seen.address)) {
                    add_pages(seen.address, seen.address + seen.size);
                }
            });
        }
    }
    std::vector<Span> spans;
    for (const auto& run : numbers) {
        spans.emplace_back(run.lower() * page_bytes, run.upper() * page_bytes);
    }
    return spans;
}

}  // namespace hcasim::host
