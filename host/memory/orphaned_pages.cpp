#include "host/memory/orphaned_pages.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace hcasim::host {
namespace {

// Calls visit(page, offset in the page, offset in the range, length) for each page of the range.
template <typename Visit>
void for_each_page(UserAddress address, std::size_t size, Visit visit) {
    for (std::size_t done = 0; done < size;) {
        const std::size_t offset = (address + done) % page_bytes;
        const std::size_t length = std::min(size - done, page_bytes - offset);
        visit(address + done - offset, offset, done, length);
        done += length;
    }
}

}  // namespace

void OrphanedPages::adopt(AddressSpace& space, UserAddress start, UserAddress end) {
    // A page of a file has contents before it is touched, so only huge ranges skip untouched pages.
    constexpr std::size_t batch_pages = 16384;
    const bool huge = end - start > batch_pages * page_bytes;
    static constexpr Page zeros{};

    for (UserAddress batch = start - start % page_bytes; batch < end; batch += batch_pages * page_bytes) {
        const std::size_t count = std::min(batch_pages, (end - batch + page_bytes - 1) / page_bytes);
        const std::vector<bool> wanted =
            huge ? space.touched_pages(batch, count) : std::vector<bool>(count, true);
        for (std::size_t index = 0; index < count; ++index) {
            const UserAddress address = batch + index * page_bytes;
            Page page;
            if (wanted[index] && space.read(address, page.data(), page.size()) && page != zeros) {
                pages_[address] = page;
            }
        }
    }
}

void OrphanedPages::hand_back(AddressSpace& space, UserAddress start, UserAddress end,
                              std::uint64_t shift) const {
    for (auto page = written_pages_.lower_bound(start - start % page_bytes);
         page != written_pages_.end() && *page < end; ++page) {
        space.write(*page + shift, pages_.at(*page).data(), page_bytes);
    }
}

void OrphanedPages::read(UserAddress address, std::uint8_t* destination, std::size_t size) const {
    for_each_page(address, size,
                  [&](UserAddress page, std::size_t offset, std::size_t done, std::size_t length) {
                      if (const auto found = pages_.find(page); found != pages_.end()) {
                          std::memcpy(destination + done, found->second.data() + offset, length);
                      } else {
                          std::memset(destination + done, 0, length);
                      }
                  });
}

void OrphanedPages::write(UserAddress address, const std::uint8_t* source, std::size_t size) {
    for_each_page(address, size,
                  [&](UserAddress page, std::size_t offset, std::size_t done, std::size_t length) {
                      std::memcpy(pages_[page].data() + offset, source + done, length);
                      written_pages_.insert(page);
                  });
}

}  // namespace hcasim::host
