#include "provider/doorbell_record.h"

#include <cstring>

namespace hcasim::provider {

std::uint64_t* RecordPool::take() {
    constexpr std::size_t records_per_page = 512;
    const std::lock_guard guard(mutex_);
    if (free_.empty()) {
        // With room for every record, giving one back cannot fail.
        free_.reserve((pages_.size() + 1) * records_per_page);
        pages_.push_back(Mapping::for_dma(records_per_page * sizeof(std::uint64_t)));
        auto* page = reinterpret_cast<std::uint64_t*>(pages_.back().data());
        for (std::size_t index = records_per_page; index-- > 0;) {
            free_.push_back(page + index);
        }
    }
    std::uint64_t* record = free_.back();
    free_.pop_back();
    std::memset(record, 0, sizeof *record);
    return record;
}

void RecordPool::give_back(std::uint64_t* record) noexcept {
    const std::lock_guard guard(mutex_);
    free_.push_back(record);
}

}  // namespace hcasim::provider
