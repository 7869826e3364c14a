// The memory of one program image. It ends with exit or exec, after which every access fails.
#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "host/memory/memory_map.h"
#include "host/memory/page_placement.h"
#include "host/memory/shared_mappings.h"
#include "host/unique_fd.h"

namespace hcasim::host {

class AddressSpace {
public:
    // `memory_file` is the program's /proc/self/mem, used where we lack the right to ptrace it.
    AddressSpace(pid_t pid, UniqueFd memory_file);

    bool read(UserAddress address, void* destination, std::size_t size);
    bool write(UserAddress address, const void* source, std::size_t size);
    // Writes `bytes` to each of the places in turn. Returns one that could not be written, if there is any.
    std::optional<iovec> scatter(const std::vector<iovec>& places, const std::vector<std::uint8_t>& bytes);
    bool is_mapped(UserAddress address, std::size_t size, bool writable);
    // Far cheaper than is_mapped, but blind to holes and to protection.
    bool has_readable_ends(UserAddress address, std::size_t size);
    // For each of `count` pages, whether it has ever been touched. Where we cannot tell, it has.
    std::vector<bool> touched_pages(UserAddress first_page, std::size_t count) const;

    void end();
    bool has_ended() const { return ended_; }
    // Whether Linux has taken the memory away, which it does before we hear of the program's end.
    bool is_dying() const;
    pid_t pid() const { return pid_; }

    // Set while a thread of the program runs beside the model, and so can see half of a write.
    bool runs_concurrently = false;
    std::function<void()> before_concurrent_write = [] {};
    // Cleared once is_mapped has met memory that other processes, even those of other nodes, may see.
    bool is_private = true;
    // Set during exec, when the process id may already stand for another program's memory.
    bool is_being_replaced = false;
    PagePlacement placement{*this};
    SharedMappings shared;

private:
    enum class Direction { read, write };

    bool copy(Direction direction, UserAddress address, void* local, std::size_t size);
    bool copy_by_file(Direction direction, UserAddress address, void* local, std::size_t size) const;
    std::optional<bool> is_in_maps(UserAddress address, std::size_t size, bool writable);

    pid_t pid_;
    UniqueFd memory_file_;
    bool may_copy_directly_ = true;
    bool ended_ = false;
};

}  // namespace hcasim::host
