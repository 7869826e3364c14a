// Where the pages of one pin are now. They are named by the addresses that they had when they were pinned.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "host/memory/address_space.h"
#include "host/memory/orphaned_pages.h"

namespace hcasim::host {

// Neighbouring pages of a pin that have shared one fate.
struct PinnedRun {
    enum class Whereabouts {
        mapped,    // in the program, at their present address
        orphaned,  // in `orphans`, under the address that they had last
        adrift,    // wherever some program of the node maps their part of `object`
        lost,      // cut out of their file
    };

    UserAddress present_start() const { return start + shift; }
    UserAddress present_end() const { return end + shift; }
    bool is_mapped() const { return whereabouts == Whereabouts::mapped; }

    UserAddress start = 0;
    UserAddress end = 0;
    Whereabouts whereabouts = Whereabouts::mapped;
    std::uint64_t shift = 0;  // from their names to their present addresses, modulo 2^64
    std::optional<SharedObject> object;
    UserAddress origin = 0;  // the name that the object's first byte would have
    std::shared_ptr<OrphanedPages> orphans;
    std::shared_ptr<const SpareMapping> spare;  // if that is where they are mapped
};

class PinnedPages {
public:
    // Without a space, these are zeroed pages of the kernel's own.
    PinnedPages(std::shared_ptr<AddressSpace> owner, UserAddress first, UserAddress past);

    // Looks up which of the pages are shared memory. Returns whether any is.
    bool identify_shared_pages();

    // Calls visit(run, from, to) for each part of the names from `from` up to `to`, while it returns true.
    template <typename Visit>
    bool for_each_part(UserAddress from, UserAddress to, Visit visit) const {
        for (auto next = std::prev(runs_.upper_bound(from)); from < to; ++next) {
            const UserAddress until = std::min(to, next->second.end);
            if (!visit(next->second, from, until)) {
                return false;
            }
            from = until;
        }
        return true;
    }

    // These two split runs at the ends of the range, and offer those within it to `change`.
    using Change = std::function<void(PinnedRun&)>;
    void change_at(UserAddress present_start, UserAddress present_end, const Change& change);
    void change_in(const SharedObject& object, std::uint64_t first_offset, std::uint64_t past_offset,
                   const Change& change);

    const std::map<UserAddress, PinnedRun>& runs() const { return runs_; }
    // The lowest and the highest of the present addresses.
    std::pair<UserAddress, UserAddress> span() const;

    const std::shared_ptr<AddressSpace> space;
    const UserAddress start;
    const UserAddress end;

private:
    using Place = std::map<UserAddress, PinnedRun>::iterator;

    // The range is in any terms that are `shift` away from the run's names. Returns the part within it.
    Place change_part(Place run, std::uint64_t shift, std::uint64_t from, std::uint64_t to,
                      const Change& change);
    Place split(Place run, UserAddress name);

    std::map<UserAddress, PinnedRun> runs_;  // by their start
    bool has_moved_ = false;
};

}  // namespace hcasim::host
