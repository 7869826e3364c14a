// What crosses the adapter's sockets towards the host.
//
// Both BARs take blocking calls, whose delay says when a write arrives. DMA uses the non-blocking interface,
// and expects that neither reads nor writes pass an earlier write. Every DMA is a plain read or write of an
// address that the platform has given to the adapter.
#pragma once

#include <cstdint>

#include "hcasim/platform/transaction.h"
#include "hcasim/time.h"

namespace hcasim::model {

// Until the platform changes an entry of the MSI-X table, it is unmasked, and writes its vector's number
// here.
inline constexpr std::uint64_t msix_address = 0xfee00000;

// Lets a root complex that knows more than memory does be quicker or more exact.
struct PcieExtension final : CopyableExtension<PcieExtension> {
    enum class Purpose : std::uint8_t {
        data,
        // A read of the adapter's own tables. Only its time matters.
        table,
        // A firmware command waits for it. A read shows that the writes up to `write_number` have landed.
        command,
        // A look at a doorbell record that the adapter keeps polling. A target that learns of the host's
        // stores may hold its answer until there is one, or a command reads the word. It then sets
        // `is_changing`.
        watch,
    };

    Time stored{};           // MMIO: when the store left the core
    bool interrupt = false;  // DMA: tells an MSI-X message from memory that has the same address
    Purpose purpose = Purpose::data;
    std::uint64_t write_number = 0;  // counts the writes of data from 1
    bool is_changing = false;

    [[deprecated("every write is now carried out by its own transaction")]] static constexpr bool landed =
        false;
};

class PcieTransaction : public Transaction<PcieExtension> {
public:
    PcieExtension& pcie() { return extension(); }
};

}  // namespace hcasim::model
