// Which simulated NUMA node holds each page of a program. Nothing is really moved.
//
// We do not see page faults. Instead, every page that has no place yet belongs to the current "toucher", and
// just before that changes, those that have been touched are given to the old one.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "host/protocol/numa.h"

namespace hcasim::host {

class AddressSpace;

// One node, or several over which pages are interleaved from `origin` on.
struct PageHome {
    NumaMask nodes = 0;
    std::uint64_t origin = 0;

    int node_at(std::uint64_t address) const;
    bool operator==(const PageHome& other) const { return nodes == other.nodes && origin == other.origin; }
};

// The homes of a pinned range, which can no longer change.
class PinnedHomes {
public:
    void append(std::uint64_t end, PageHome home) { runs_.push_back({end, home}); }
    // Node 0 if it was given no homes.
    int node_at(std::uint64_t address) const;

private:
    struct Run {
        std::uint64_t end;
        PageHome home;
    };
    std::vector<Run> runs_;
};

class PagePlacement {
public:
    explicit PagePlacement(const AddressSpace& space);
    ~PagePlacement();

    bool has_toucher() const { return toucher_ != 0; }
    // Pages that are first touched from now on go to these nodes.
    void set_toucher(NumaMask nodes);

    // Ranges are whole pages, from `start` up to `end`. Touched pages stay, unless they are to `move`.
    void bind(std::uint64_t start, std::uint64_t end, NumaMask nodes, bool move);
    void forget(std::uint64_t start, std::uint64_t end);
    // Pinning touches every page of the range, which need not be whole pages.
    PinnedHomes pin(std::uint64_t start, std::uint64_t end);

    int node_at(std::uint64_t address) const;

private:
    struct Homes;

    void settle_touched_pages();

    const AddressSpace& space_;
    std::unique_ptr<Homes> homes_;
    NumaMask toucher_ = 0;
    std::uint64_t faults_when_settled_ = 0;
};

}  // namespace hcasim::host
