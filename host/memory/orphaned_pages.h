// Pinned pages that their program has unmapped. They keep their contents and their former addresses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <set>
#include <unordered_map>

#include "host/memory/address_space.h"

namespace hcasim::host {

// Sparse: a page that holds only zeros takes no room.
class OrphanedPages {
public:
    // Copies the pages that hold the range, which must still be mapped.
    void adopt(AddressSpace& space, UserAddress start, UserAddress end);

    // Gives the program what DMA has written to the range since, now that its pages are back, `shift` further
    // on.
    void hand_back(AddressSpace& space, UserAddress start, UserAddress end, std::uint64_t shift) const;

    void read(UserAddress address, std::uint8_t* destination, std::size_t size) const;
    void write(UserAddress address, const std::uint8_t* source, std::size_t size);

    std::int64_t receipt = 0;  // see PageTracker

private:
    using Page = std::array<std::uint8_t, page_bytes>;

    std::unordered_map<UserAddress, Page> pages_;
    std::set<UserAddress> written_pages_;
};

}  // namespace hcasim::host
