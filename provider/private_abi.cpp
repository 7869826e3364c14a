// How the provider plugs into libibverbs. What differs between releases is in private_library.cpp.
#include "provider/private_abi.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>

#include "hcasim/mlx4/limits.h"
#include "provider/private_library.h"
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
    void* (*alloc_context)(ibv_device* device, int command_fd, void* private_data);
    void* (*import_context)(ibv_device* device, int command_fd);
    void* (*alloc_device)(void* sysfs_device);
    void (*uninit_device)(void* device);
};

namespace {

PrivateLibrary loaded_library;

// The end of the library's verbs_context, and then our own part.
struct ContextTail {
    ibv_context context;
    UserContext* driver;
};

ContextTail& tail_of(ibv_context* context) {
    return *reinterpret_cast<ContextTail*>(context);
}

void free_context(ibv_context* context) noexcept {
    verbs::close_context(tail_of(context).driver);
    void* block = reinterpret_cast<char*>(context) - loaded_library.context_offset;
    loaded_library.finish_context(block);
    std::free(block);
}

ContextOperations context_operations() {
    ContextOperations operations(loaded_library.release);
    operations.set("alloc_mw", verbs::alloc_mw);
    operations.set("alloc_pd", verbs::alloc_pd);
    operations.set("attach_mcast", verbs::attach_mcast);
    operations.set("bind_mw", verbs::bind_mw);
    operations.set("close_xrcd", verbs::close_xrcd);
    operations.set("cq_event", verbs::cq_event);
    operations.set("create_ah", verbs::create_ah);
    operations.set("create_cq", verbs::create_cq);
    operations.set("create_cq_ex", verbs::create_cq_ex);
    operations.set("create_qp", verbs::create_qp);
    operations.set("create_qp_ex", verbs::create_qp_ex);
    operations.set("create_srq", verbs::create_srq);
    operations.set("create_srq_ex", verbs::create_srq_ex);
    operations.set("dealloc_mw", verbs::dealloc_mw);
    operations.set("dealloc_pd", verbs::dealloc_pd);
    operations.set("dereg_mr", verbs::dereg_mr);
    operations.set("destroy_ah", verbs::destroy_ah);
    operations.set("destroy_cq", verbs::destroy_cq);
    operations.set("destroy_qp", verbs::destroy_qp);
    operations.set("destroy_srq", verbs::destroy_srq);
    operations.set("detach_mcast", verbs::detach_mcast);
    operations.set("free_context", free_context);
    operations.set("get_srq_num", verbs::get_srq_num);
    operations.set("modify_cq", verbs::modify_cq);
    operations.set("modify_qp", verbs::modify_qp);
    operations.set("modify_srq", verbs::modify_srq);
    operations.set("open_qp", verbs::open_qp);
    operations.set("open_xrcd", verbs::open_xrcd);
    operations.set("poll_cq", verbs::poll_cq);
    operations.set("post_recv", verbs::post_recv);
    operations.set("post_send", verbs::post_send);
    operations.set("post_srq_recv", verbs::post_srq_recv);
    operations.set("query_device_ex", verbs::query_device_ex);
    operations.set("query_port", verbs::query_port);
    operations.set("query_qp", verbs::query_qp);
    operations.set("query_rt_values", verbs::query_rt_values);
    operations.set("query_srq", verbs::query_srq);
    operations.set("reg_mr", verbs::reg_mr);
    operations.set("req_notify_cq", verbs::req_notify_cq);
    operations.set("rereg_mr", verbs::rereg_mr);
    operations.set("resize_cq", verbs::resize_cq);
    return operations;
}

// Owns `command_fd` from here on.
void* alloc_context(ibv_device* device, int command_fd, void* /*private_data*/) noexcept {
    constexpr std::uint32_t mlx4_driver_id = 2;
    const std::size_t size = loaded_library.context_offset + sizeof(ContextTail);
    void* block = loaded_library.allocate_context(device, command_fd, size, 0, mlx4_driver_id);
    if (block == nullptr) {
        return nullptr;
    }
    auto* context = reinterpret_cast<ibv_context*>(static_cast<char*>(block) + loaded_library.context_offset);
    tail_of(context).driver = verbs::open_context(context);
    if (tail_of(context).driver == nullptr) {
        const int error = errno;
        free_context(context);
        errno = error;
        return nullptr;
    }
    loaded_library.set_operations(block, context_operations().table());
    verbs::announce_context(context);
    return block;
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
    const std::optional<PrivateLibrary> found = PrivateLibrary::find();
    if (!found) {
        return;
    }
    loaded_library = *found;
    loaded_library.register_driver(&operations);
    if (void* hook = dlsym(RTLD_DEFAULT, "hcasim_provider_registered")) {
        reinterpret_cast<void (*)()>(hook)();
    }
}

}  // namespace

UserContext& context_of(ibv_context* context) {
    return *tail_of(context).driver;
}

ibv_qp_ex& Qp::extend() {
    constexpr std::uint64_t is_extended = 1 << 1;
    for (std::uint64_t& word : private_words) {
        word = is_extended;
        if (ibv_qp_to_qp_ex(this) != nullptr) {
            break;
        }
        word = 0;
    }
    return *reinterpret_cast<ibv_qp_ex*>(this);
}

}  // namespace hcasim::provider::abi
