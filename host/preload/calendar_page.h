// The page from which an mlx5's driver turns the adapter's timestamps into the time of day.
#pragma once

#include <cstdint>

namespace hcasim::preload {

// Keeps the page's starting point recent, as a kernel does. The page may be null.
void refresh_calendar_page(std::uint8_t* page);

}  // namespace hcasim::preload
