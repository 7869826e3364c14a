// All that we know of the interface between libibverbs and its providers, which no package installs a header
// for. This is IBVERBS_PRIVATE_34, of rdma-core 36 to 56.
#include "provider/private_abi.h"

#include <array>
#include <cstdlib>

#include "hcasim/mlx4/limits.h"
#include "provider/verbs.h"

namespace hcasim::provider::abi {

struct MatchEntry {
    static constexpr std::uint8_t by_modalias = 2;

    void* driver_data;
    union {
        const char* modalias;
        std::uint64_t driver_id;
    };
    std::uint16_t vendor;
    std::uint16_t device;
    std::uint8_t kind;  // 0 ends a table
};

struct DeviceOperations {
    const char* name;
    std::uint32_t min_abi_version;
    std::uint32_t max_abi_version;
    const MatchEntry* match_table;
    const void* static_providers;
    bool (*match_device)(void* sysfs_device);
    verbs_context* (*alloc_context)(ibv_device* device, int command_fd, void* private_data);
    verbs_context* (*import_context)(ibv_device* device, int command_fd);
    void* (*alloc_device)(void* sysfs_device);
    void (*uninit_device)(void* device);
};

// In alphabetical order. libibverbs answers EOPNOTSUPP for an empty slot.
using ContextOperations = std::array<void (*)(), 76>;

extern "C" {
void verbs_register_driver_34(const DeviceOperations* operations);
void* _verbs_init_and_alloc_context(ibv_device* device, int command_fd, std::size_t size,
                                    std::size_t context_offset, std::uint32_t driver_id);
void verbs_set_ops(verbs_context* context, const ContextOperations* operations);
void verbs_uninit_context(verbs_context* context);
}

namespace {

struct ContextBlock {
    Context* driver;
    verbs_context library;
};

ContextBlock* block_of(ibv_context* context) {
    constexpr std::size_t offset = offsetof(ContextBlock, library) + offsetof(verbs_context, context);
    return reinterpret_cast<ContextBlock*>(reinterpret_cast<char*>(context) - offset);
}

template <typename Function>
void (*slot_value(Function* function))() {
    return reinterpret_cast<void (*)()>(function);
}

void free_context(ibv_context* context) noexcept {
    ContextBlock* block = block_of(context);
    verbs::close_context(block->driver);
    verbs_uninit_context(&block->library);
    std::free(block);
}

ContextOperations context_operations() {
    ContextOperations slots{};
    slots[5] = slot_value(verbs::alloc_pd);
    slots[12] = slot_value(verbs::cq_event);
    slots[13] = slot_value(verbs::create_ah);
    slots[15] = slot_value(verbs::create_cq);
    slots[19] = slot_value(verbs::create_qp);
    slots[22] = slot_value(verbs::create_srq);
    slots[26] = slot_value(verbs::dealloc_pd);
    slots[28] = slot_value(verbs::dereg_mr);
    slots[29] = slot_value(verbs::destroy_ah);
    slots[31] = slot_value(verbs::destroy_cq);
    slots[34] = slot_value(verbs::destroy_qp);
    slots[36] = slot_value(verbs::destroy_srq);
    slots[39] = slot_value(free_context);
    slots[45] = slot_value(verbs::modify_cq);
    slots[47] = slot_value(verbs::modify_qp);
    slots[49] = slot_value(verbs::modify_srq);
    slots[53] = slot_value(verbs::poll_cq);
    slots[54] = slot_value(verbs::post_recv);
    slots[55] = slot_value(verbs::post_send);
    slots[57] = slot_value(verbs::post_srq_recv);
    slots[58] = slot_value(verbs::query_device_ex);
    slots[60] = slot_value(verbs::query_port);
    slots[61] = slot_value(verbs::query_qp);
    slots[64] = slot_value(verbs::query_srq);
    slots[68] = slot_value(verbs::reg_mr);
    slots[69] = slot_value(verbs::req_notify_cq);
    slots[70] = slot_value(verbs::rereg_mr);
    slots[71] = slot_value(verbs::resize_cq);
    return slots;
}

// Owns `command_fd` from here on.
verbs_context* alloc_context(ibv_device* device, int command_fd, void* /*private_data*/) noexcept {
    constexpr std::uint32_t mlx4_driver_id = 2;
    auto* block = static_cast<ContextBlock*>(_verbs_init_and_alloc_context(
        device, command_fd, sizeof(ContextBlock), offsetof(ContextBlock, library), mlx4_driver_id));
    if (block == nullptr) {
        return nullptr;
    }
    ibv_context* context = &block->library.context;
    block->driver = verbs::open_context(context);
    if (block->driver == nullptr) {
        const int error = errno;
        free_context(context);
        errno = error;
        return nullptr;
    }
    const ContextOperations operations = context_operations();
    verbs_set_ops(&block->library, &operations);
    verbs::announce_context(context);
    return &block->library;
}

// libibverbs keeps a few fields of its own behind the ibv_device, and we keep none.
void* alloc_device(void* /*sysfs_device*/) noexcept {
    constexpr std::size_t room_for_private_fields = 256;
    return std::calloc(1, sizeof(ibv_device) + room_for_private_fields);
}

// The first provider to match a device gets it, and those of RDMAV_DRIVERS are loaded first.
[[gnu::constructor]] void register_provider() {
    static_assert(mlx4::pci_vendor == 0x15b3 && mlx4::simulated_subsystem_vendor == 0xffff);
    static constexpr std::array<MatchEntry, 2> simulated_devices{
        MatchEntry{nullptr, {"pci:v000015B3d*sv0000FFFFsd*"}, 0, 0, MatchEntry::by_modalias}, MatchEntry{}};
    static constexpr DeviceOperations operations{"hcasim",
                                                 mlx4::driver_abi_version,
                                                 mlx4::driver_abi_version,
                                                 simulated_devices.data(),
                                                 nullptr,
                                                 nullptr,
                                                 alloc_context,
                                                 nullptr,
                                                 alloc_device,
                                                 std::free};
    verbs_register_driver_34(&operations);
}

}  // namespace

Context& context_of(ibv_context* context) {
    return *block_of(context)->driver;
}

}  // namespace hcasim::provider::abi
