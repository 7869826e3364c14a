#include "host/kernel/process/shared_block.h"

#include <sys/resource.h>

#include <algorithm>

#include "host/shared_memory.h"

namespace hcasim::host {
namespace {

constexpr std::size_t block_size_with(std::size_t slots) {
    return offsetof(protocol::ProcessBlock, slots) + slots * sizeof(protocol::Slot);
}

std::uint32_t slots_within_file_size_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlim_t room = std::max<rlim_t>(limit.rlim_cur, block_size_with(1)) - block_size_with(0);
    return static_cast<std::uint32_t>(std::min<rlim_t>(room / sizeof(protocol::Slot), protocol::max_threads));
}

}  // namespace

SharedBlock::SharedBlock(const protocol::Settings& settings)
    : slot_count_(slots_within_file_size_limit()),
      file_(make_memory_file("hcasim-process", block_size_with(slot_count_))) {
    windows_.front() =
        static_cast<protocol::ProcessBlock*>(map_memory_file(file_, block_size_with(window_slots.front())));
    windows_.front()->settings = settings;
    windows_.front()->settings.slot_count = slot_count_;
}

SharedBlock::~SharedBlock() {
    for (std::size_t index = 0; index < windows_.size(); ++index) {
        if (windows_[index] != nullptr) {
            munmap(windows_[index], block_size_with(window_slots[index]));
        }
    }
}

protocol::Slot* SharedBlock::slot(std::int64_t index) {
    if (index < 0 || index >= slot_count_) {
        return nullptr;
    }
    const auto* reach = std::upper_bound(window_slots.begin(), window_slots.end(), index);
    protocol::ProcessBlock*& window = windows_[reach - window_slots.begin()];
    if (window == nullptr) {
        // With an old size of nothing, this makes a second mapping, and needs no descriptor.
        window = static_cast<protocol::ProcessBlock*>(
            checked_mapping(mremap(windows_.front(), 0, block_size_with(*reach), MREMAP_MAYMOVE)));
    }
    return &window->slots[index];
}

}  // namespace hcasim::host
