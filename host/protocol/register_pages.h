// Where the registers are in the pages that a driver maps. The kernel's stand-in tells the preload, which
// then needs to know nothing of the card's family.
#pragma once

#include <array>
#include <cstdint>

namespace hcasim::protocol {

struct PageRegister {
    std::uint16_t offset = 0;
    std::uint16_t bytes = 0;  // one that is larger than a doorbell takes a BlueFlame copy
    bool arms_cq = false;
};

// Ends with the first register of no bytes.
using PageLayout = std::array<PageRegister, 6>;

// What the mapping of a page answers. The first two name a layout.
enum class PageRole : std::uint8_t { doorbells, blueflame, clock, calendar };

}  // namespace hcasim::protocol
