#include "host/memory/dma_batch.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace hcasim::host {
namespace {

// A read that follows on from a copy fetches more each time, so little is fetched in vain.
constexpr std::size_t least_read_ahead = 256;
constexpr std::size_t read_ahead_growth = 4;
constexpr std::size_t most_read_ahead = 16 << 10;
constexpr std::size_t most_bytes_saved_up = 128 << 10;
constexpr std::size_t most_places_saved_up = 64;

UserAddress start_of(const iovec& place) {
    return reinterpret_cast<UserAddress>(place.iov_base);
}

bool overlaps(const iovec& place, UserAddress start, UserAddress end) {
    return start_of(place) < end && start < start_of(place) + place.iov_len;
}

}  // namespace

void OpenBatches::settle() {
    for (DmaBatch* batch : listed_) {
        batch->settle();
        batch->is_listed_ = false;
    }
    listed_.clear();
    has_shared_memory_ = false;
}

void OpenBatches::settle(int node) {
    if (has_shared_memory_) {
        settle();
    } else {
        by_node_[node]->settle();
    }
}

void DmaBatch::open(const AddressSpace& space) {
    open_.has_shared_memory_ = open_.has_shared_memory_ || !space.is_private;
    if (!is_listed_) {
        is_listed_ = true;
        open_.listed_.push_back(this);
    }
}

void DmaBatch::settle() {
    flush();
    for (Copy& copy : copies_) {
        copy.space = nullptr;
    }
    next_victim_ = 0;
}

bool DmaBatch::has_write_within(const AddressSpace& space, UserAddress start, UserAddress end) const {
    return written_space_.get() == &space &&
           std::any_of(written_places_.begin(), written_places_.end(),
                       [&](const iovec& place) { return overlaps(place, start, end); });
}

bool DmaBatch::read(const std::shared_ptr<AddressSpace>& space, UserAddress address, void* destination,
                    std::size_t size, UserAddress end, bool is_payload) {
    const bool continues_payload = is_payload && std::exchange(payload_end_, address + size) == address;
    if (is_payload) {
        payload_run_ = (continues_payload ? payload_run_ : 0) + size;
    }
    Copy* preceding = nullptr;
    for (Copy& copy : copies_) {
        if (copy.space == space.get() && copy.is_payload == is_payload && address >= copy.start &&
            address <= copy.end) {
            if (address + size <= copy.end) {
                std::memcpy(destination, copy.bytes.data() + (address - copy.start), size);
                return true;
            }
            preceding = &copy;
        }
    }
    const std::size_t run = preceding != nullptr ? preceding->end - preceding->start
                            : continues_payload  ? payload_run_
                                                 : 0;
    const std::size_t ahead = std::clamp(run * read_ahead_growth, least_read_ahead, most_read_ahead);
    const std::size_t length = std::max(size, std::min<std::size_t>(ahead, end - address));
    if ((is_payload && has_written_payload_) || has_write_within(*space, address, address + length)) {
        flush();
    }
    open(*space);
    Copy& copy = preceding != nullptr ? *preceding : copies_[next_victim_++ % copies_.size()];
    copy.space = nullptr;
    copy.bytes.resize(std::max(copy.bytes.size(), length));
    if (!space->read(address, copy.bytes.data(), length)) {
        return space->read(address, destination, size);
    }
    copy.space = space.get();
    copy.start = address;
    copy.end = address + length;
    copy.is_payload = is_payload;
    std::memcpy(destination, copy.bytes.data(), size);
    return true;
}

void DmaBatch::write(const std::shared_ptr<AddressSpace>& space, UserAddress address, const void* source,
                     std::size_t size, bool is_payload) {
    for (Copy& copy : copies_) {
        if ((is_payload && copy.is_payload) || (copy.start < address + size && address < copy.end)) {
            copy.space = nullptr;
        }
    }
    if (written_space_ == space && space->is_private && overwrite(address, source, size)) {
        has_written_payload_ = has_written_payload_ || is_payload;
        return;
    }
    if (written_space_ != space || written_bytes_.size() >= most_bytes_saved_up ||
        written_places_.size() == most_places_saved_up) {
        flush();
        written_space_ = space;
    }
    open(*space);
    has_written_payload_ = has_written_payload_ || is_payload;
    const auto* bytes = static_cast<const std::uint8_t*>(source);
    written_bytes_.insert(written_bytes_.end(), bytes, bytes + size);
    if (!written_places_.empty() &&
        start_of(written_places_.back()) + written_places_.back().iov_len == address) {
        written_places_.back().iov_len += size;
    } else {
        written_places_.push_back({reinterpret_cast<void*>(address), size});
    }
}

// Buffers are used again and again, and the program can see only what was written last.
bool DmaBatch::overwrite(UserAddress address, const void* source, std::size_t size) {
    std::size_t offset = written_bytes_.size();
    for (auto place = written_places_.rbegin(); place != written_places_.rend(); ++place) {
        offset -= place->iov_len;
        const UserAddress start = start_of(*place);
        if (start <= address && address + size <= start + place->iov_len) {
            std::memcpy(written_bytes_.data() + offset + (address - start), source, size);
            return true;
        }
        if (overlaps(*place, address, address + size)) {
            return false;
        }
    }
    return false;
}

void DmaBatch::flush() {
    if (!written_places_.empty()) {
        const std::optional<iovec> missed = written_space_->scatter(written_places_, written_bytes_);
        if (missed && on_missed_write) {
            on_missed_write(*written_space_, start_of(*missed), missed->iov_len);
        }
        written_places_.clear();
        written_bytes_.clear();
        has_written_payload_ = false;
    }
}

}  // namespace hcasim::host
