#include "host/memory/address_space.h"

#include <fcntl.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <string>

namespace hcasim::host {

AddressSpace::AddressSpace(pid_t pid, UniqueFd memory_file)
    : shared(pid), pid_(pid), memory_file_(std::move(memory_file)) {}

bool AddressSpace::read(UserAddress address, void* destination, std::size_t size) {
    return copy(Direction::read, address, destination, size);
}

bool AddressSpace::write(UserAddress address, const void* source, std::size_t size) {
    auto* bytes = static_cast<std::uint8_t*>(const_cast<void*>(source));
    if (!runs_concurrently || size == 0) {
        return copy(Direction::write, address, bytes, size);
    }
    before_concurrent_write();
    // On the real clock no thread can be held. Programs watch the last word to learn that the rest is there,
    // and one copy may store in any order.
    const std::size_t head =
        size - std::min<std::size_t>(size, (address + size - 1) % sizeof(std::uint64_t) + 1);
    return (head == 0 || copy(Direction::write, address, bytes, head)) &&
           copy(Direction::write, address + head, bytes + head, size - head);
}

std::optional<iovec> AddressSpace::scatter(const std::vector<iovec>& places,
                                           const std::vector<std::uint8_t>& bytes) {
    const iovec ours{const_cast<std::uint8_t*>(bytes.data()), bytes.size()};
    if (ended_ || (may_copy_directly_ && !is_being_replaced &&
                   process_vm_writev(pid_, &ours, 1, places.data(), places.size(), 0) ==
                       static_cast<ssize_t>(bytes.size()))) {
        return std::nullopt;
    }
    std::optional<iovec> missed;
    const std::uint8_t* next = bytes.data();
    for (const iovec& place : places) {
        if (!write(reinterpret_cast<UserAddress>(place.iov_base), next, place.iov_len)) {
            missed = place;
        }
        next += place.iov_len;
    }
    return missed;
}

// While there is memory, reading its first byte gives an error instead.
bool AddressSpace::is_dying() const {
    char byte = 0;
    return !ended_ && pread(memory_file_.get(), &byte, 1, 0) == 0;
}

void AddressSpace::end() {
    ended_ = true;
    memory_file_ = UniqueFd();
}

bool AddressSpace::copy(Direction direction, UserAddress address, void* local, std::size_t size) {
    if (ended_) {
        return false;
    }
    if (may_copy_directly_ && !is_being_replaced) {
        const iovec ours{local, size};
        const iovec theirs{reinterpret_cast<void*>(address), size};
        const ssize_t copied = direction == Direction::read
                                   ? process_vm_readv(pid_, &ours, 1, &theirs, 1, 0)
                                   : process_vm_writev(pid_, &ours, 1, &theirs, 1, 0);
        if (copied == static_cast<ssize_t>(size)) {
            return true;
        }
        // After a fault the file may still serve: like a card, it ignores the protection of private pages.
        may_copy_directly_ = copied >= 0 || errno == EFAULT || errno == EINVAL;
    }
    return copy_by_file(direction, address, local, size);
}

bool AddressSpace::copy_by_file(Direction direction, UserAddress address, void* local,
                                std::size_t size) const {
    auto* bytes = static_cast<std::uint8_t*>(local);
    for (std::size_t done = 0; done < size;) {
        const auto position = static_cast<off_t>(address + done);
        const ssize_t copied = direction == Direction::read
                                   ? pread(memory_file_.get(), bytes + done, size - done, position)
                                   : pwrite(memory_file_.get(), bytes + done, size - done, position);
        if (copied <= 0) {
            return false;
        }
        done += static_cast<std::size_t>(copied);
    }
    return true;
}

bool AddressSpace::is_mapped(UserAddress address, std::size_t size, bool writable) {
    if (ended_ || address + size < address) {
        return false;
    }
    const std::optional<bool> listed = is_in_maps(address, size, writable);
    is_private = is_private && listed.has_value();
    return listed ? *listed : has_readable_ends(address, size);
}

bool AddressSpace::has_readable_ends(UserAddress address, std::size_t size) {
    std::uint8_t byte = 0;
    return size == 0 || (read(address, &byte, 1) && read(address + size - 1, &byte, 1));
}

std::optional<bool> AddressSpace::is_in_maps(UserAddress address, std::size_t size, bool writable) {
    UserAddress covered = address;
    const bool is_listed = for_each_mapping(pid_, [&](const MapsLine& mapping) {
        if (mapping.end <= covered) {
            return true;
        }
        if (mapping.start > covered || !(writable ? mapping.is_writable : mapping.is_readable)) {
            return false;
        }
        is_private = is_private && !mapping.is_shared;
        covered = mapping.end;
        return covered < address + size;
    });
    return is_listed ? std::optional(covered >= address + size) : std::nullopt;
}

std::vector<bool> AddressSpace::touched_pages(UserAddress first_page, std::size_t count) const {
    constexpr std::uint64_t present_or_swapped = 3ULL << 62;
    std::vector<bool> touched(count, true);
    if (sysconf(_SC_PAGESIZE) != page_bytes) {
        return touched;
    }
    const UniqueFd pagemap(
        open(("/proc/" + std::to_string(pid_) + "/pagemap").c_str(), O_RDONLY | O_CLOEXEC));
    std::vector<std::uint64_t> entries(count);
    const std::size_t bytes = count * sizeof(std::uint64_t);
    const auto position = static_cast<off_t>(first_page / page_bytes * sizeof(std::uint64_t));
    if (pread(pagemap.get(), entries.data(), bytes, position) == static_cast<ssize_t>(bytes)) {
        for (std::size_t page = 0; page < count; ++page) {
            touched[page] = (entries[page] & present_or_swapped) != 0;
        }
    }
    return touched;
}

}  // namespace hcasim::host
