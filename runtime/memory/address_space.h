// The memory of one program image. It ends with exit or exec, after which every access fails.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

#include "runtime/unique_fd.h"

namespace hcasim::runtime {

using UserAddress = std::uint64_t;

class AddressSpace {
public:
    // `memory_file` is the program's /proc/self/mem, used where we lack the right to ptrace it.
    AddressSpace(pid_t pid, UniqueFd memory_file);

    bool read(UserAddress address, void* destination, std::size_t size);
    bool write(UserAddress address, const void* source, std::size_t size);
    bool is_mapped(UserAddress address, std::size_t size, bool writable);

    void end();
    pid_t pid() const { return pid_; }

    // Set while a thread of the program runs beside the model, and so can see half of a write.
    bool runs_concurrently = false;

private:
    pid_t pid_;
    UniqueFd memory_file_;
};

}  // namespace hcasim::runtime
