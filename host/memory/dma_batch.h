// Between two turns of its threads, a node's memory changes only by DMA. Reads can then be served from
// a copy and writes saved up, which spares most of the system calls that reach into another process.
#pragma once

#include <sys/uio.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "host/memory/address_space.h"

namespace hcasim::host {

class DmaBatch;

// The batches that hold something.
class OpenBatches {
public:
    // Call it before any program may look at its memory, or change it.
    void settle();
    // Enough if only the programs of that node will.
    void settle(int node);

private:
    friend class DmaBatch;
    std::vector<DmaBatch*> by_node_;
    std::vector<DmaBatch*> listed_;  // it may have been settled by its node since
    bool has_shared_memory_ = false;
};

// One node's. Payload pages may be mapped twice, so they are kept in order whatever their addresses.
class DmaBatch {
public:
    // Nodes are numbered in the order in which their batches are made.
    explicit DmaBatch(OpenBatches& open) : open_(open) { open.by_node_.push_back(this); }
    DmaBatch(const DmaBatch&) = delete;
    DmaBatch& operator=(const DmaBatch&) = delete;

    // It may read ahead up to `end`.
    bool read(const std::shared_ptr<AddressSpace>& space, UserAddress address, void* destination,
              std::size_t size, UserAddress end, bool is_payload);
    void write(const std::shared_ptr<AddressSpace>& space, UserAddress address, const void* source,
               std::size_t size, bool is_payload);
    // Makes the writes, and forgets the copies.
    void settle();

    // Hears of a write that was saved up, and then could not be made.
    std::function<void(const AddressSpace&, UserAddress, std::size_t)> on_missed_write;

private:
    friend class OpenBatches;

    struct Copy {
        const AddressSpace* space = nullptr;  // null while it holds nothing
        UserAddress start = 0;
        UserAddress end = 0;
        bool is_payload = false;
        std::vector<std::uint8_t> bytes;
    };

    void open(const AddressSpace& space);
    void flush();
    bool overwrite(UserAddress address, const void* source, std::size_t size);
    bool has_write_within(const AddressSpace& space, UserAddress start, UserAddress end) const;

    OpenBatches& open_;
    bool is_listed_ = false;

    std::array<Copy, 6> copies_;
    std::size_t next_victim_ = 0;
    // The latest unbroken run of payload reads, which often goes on after a turn.
    UserAddress payload_end_ = 0;
    std::size_t payload_run_ = 0;

    std::shared_ptr<AddressSpace> written_space_;
    std::vector<iovec> written_places_;
    std::vector<std::uint8_t> written_bytes_;
    bool has_written_payload_ = false;
};

}  // namespace hcasim::host
