// Between two turns no program runs, so a node's memory changes only by DMA. Reads can then be served from
// a copy and writes saved up, which spares most of the system calls that reach into another process.
#pragma once

#include <sys/uio.h>

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "runtime/memory/address_space.h"

namespace hcasim::runtime {

class DmaBatch;

// The batches that hold something.
class OpenBatches {
public:
    // Call it before any program may look at its memory, or change it.
    void settle();

private:
    friend class DmaBatch;
    std::vector<DmaBatch*> batches_;
};

// One node's. Payload pages may be mapped twice, so they are kept in order whatever their addresses.
class DmaBatch {
public:
    explicit DmaBatch(OpenBatches& open) : open_(open) {}

    // It may read ahead up to `end`.
    bool read(const std::shared_ptr<AddressSpace>& space, UserAddress address, void* destination,
              std::size_t size, UserAddress end, bool is_payload);
    void write(const std::shared_ptr<AddressSpace>& space, UserAddress address, const void* source,
               std::size_t size, bool is_payload);
    void flush();

private:
    friend class OpenBatches;

    struct Copy {
        const AddressSpace* space = nullptr;  // null while it holds nothing
        UserAddress start = 0;
        UserAddress end = 0;
        bool is_payload = false;
        std::vector<std::uint8_t> bytes;
    };

    void open();
    bool has_write_within(const AddressSpace& space, UserAddress start, UserAddress end) const;

    OpenBatches& open_;
    bool is_open_ = false;

    std::array<Copy, 6> copies_;
    std::size_t next_victim_ = 0;

    std::shared_ptr<AddressSpace> written_space_;
    std::vector<iovec> written_places_;
    std::vector<std::uint8_t> written_bytes_;
    bool has_written_payload_ = false;
};

}  // namespace hcasim::runtime
