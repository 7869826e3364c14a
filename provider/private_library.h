// The private side of the libibverbs that this process has loaded. No package installs a header for it, and
// it changes between releases of rdma-core, so the provider links to none of it and looks it up instead.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace hcasim::provider::abi {

struct DeviceOperations;

// A provider's entry points for one context. libibverbs answers EOPNOTSUPP for an empty slot.
class ContextOperations {
public:
    using Entry = void (*)();

    // `release` is the rdma-core whose order the table takes.
    explicit ContextOperations(int release) : release_(release) {}

    template <typename Function>
    void set(std::string_view name, Function* function) {
        slots_[slot_of(name)] = reinterpret_cast<Entry>(function);
    }
    const Entry* table() const { return slots_.data(); }

private:
    std::size_t slot_of(std::string_view name) const;

    int release_;
    std::array<Entry, 256> slots_{};  // a table that has grown at its end finds empty slots
};

struct PrivateLibrary {
    // Has no answer if the library is laid out as no release that we know.
    static std::optional<PrivateLibrary> find();

    int release = 0;  // the first with this layout
    // Where the ibv_context lies in the library's verbs_context, which grows at its front.
    std::size_t context_offset = 0;

    void (*register_driver)(const DeviceOperations* operations) = nullptr;
    void* (*allocate_context)(ibv_device* device, int command_fd, std::size_t size, std::size_t offset,
                              std::uint32_t driver_id) = nullptr;
    void (*set_operations)(void* verbs_context, const ContextOperations::Entry* table) = nullptr;
    void (*finish_context)(void* verbs_context) = nullptr;
};

}  // namespace hcasim::provider::abi
