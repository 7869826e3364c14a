// The entries of mlx4dv and mlx5dv that make what we must watch, or that let a program ring doorbells by
// itself.
#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "host/preload/calls/descriptors.h"
#include "host/preload/extended_verbs.h"
#include "host/preload/process.h"
#include "host/preload/register_pages.h"
#include "host/preload/request_batches.h"
#include "host/preload/say_once.h"
#include "host/preload/thread.h"
#include "host/preload/verbs.h"

namespace hcasim::preload {
namespace {

// Not RTLD_NEXT: the library may have been loaded privately, as Python and UCX do.
template <typename Function>
Function* real_entry(const char* library_name, const char* name) {
    void* library = dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
    void* real = library != nullptr ? dlsym(library, name) : nullptr;
    if (real == nullptr) {
        die("a direct verb was called, but its driver is not loaded");
    }
    return reinterpret_cast<Function*>(real);
}

// Both libraries take pairs of an object and its description, for a QP, a CQ and an SRQ. Each object starts
// with its context. The library would misread the objects of hcasim's own driver.
bool are_of_stock_driver(void* objects, std::uint64_t types) {
    for (std::size_t kind = 0; kind < 3; ++kind) {
        if ((types >> kind & 1) == 0) {
            continue;
        }
        const ibv_context* context = *static_cast<ibv_context***>(objects)[2 * kind];
        return !descriptor(context->cmd_fd).has_direct_verbs;
    }
    return true;
}

int expose_objects(const char* library, const char* name, void* objects, std::uint64_t types) {
    constexpr std::uint64_t queues_with_doorbells = 3;  // a QP or a CQ, in both libraries
    if (static std::atomic<bool> is_said{false}; !are_of_stock_driver(objects, types)) {
        say_once(is_said,
                 "hcasim: direct verbs need the distribution's driver: add --driver stock for mlx4dv, or "
                 "--profile cx5-edr for mlx5dv\n");
        return EOPNOTSUPP;
    }
    const int error = real_entry<int(void*, std::uint64_t)>(library, name)(objects, types);
    if (error != 0 || (types & queues_with_doorbells) == 0 || !process.opened_device) {
        return error;
    }
    // A program that links libmlx4 gets it, but the simulator counts on seeing each look into a CQ.
    const char* drivers = std::getenv("RDMAV_DRIVERS");
    if (static std::atomic<bool> is_said{false};
        drivers != nullptr && std::strstr(drivers, "libhcasim") != nullptr) {
        say_once(is_said,
                 "hcasim: this program uses direct verbs, so its times are exact only with --driver stock\n");
    }
    if (static std::atomic<bool> is_said{false}; !process.trapping) {
        say_once(is_said,
                 "hcasim: this program runs without traps, so doorbells that it rings by itself will not be "
                 "seen\n");
    } else {
        const Hook hook;
        start_locking_register_pages();
    }
    return 0;
}

}  // namespace
}  // namespace hcasim::preload

HCASIM_EXPORT int mlx4dv_init_obj(void* objects, std::uint64_t types) {
    return hcasim::preload::expose_objects("libmlx4.so.1", __func__, objects, types);
}

HCASIM_EXPORT int mlx5dv_init_obj(void* objects, std::uint64_t types) {
    return hcasim::preload::expose_objects("libmlx5.so.1", __func__, objects, types);
}

HCASIM_EXPORT ibv_context* mlx5dv_open_device(ibv_device* device, void* attributes) {
    using namespace hcasim::preload;
    ibv_context* context =
        real_entry<decltype(mlx5dv_open_device)>("libmlx5.so.1", __func__)(device, attributes);
    watch_context(context);
    return context;
}

HCASIM_EXPORT ibv_qp* mlx5dv_create_qp(ibv_context* context, ibv_qp_init_attr_ex* attributes,
                                       void* own_attributes) {
    using namespace hcasim::preload;
    ibv_qp* qp =
        real_entry<decltype(mlx5dv_create_qp)>("libmlx5.so.1", __func__)(context, attributes, own_attributes);
    watch_batches(qp, *attributes);
    return qp;
}

HCASIM_EXPORT ibv_cq_ex* mlx5dv_create_cq(ibv_context* context, ibv_cq_init_attr_ex* attributes,
                                          void* own_attributes) {
    using namespace hcasim::preload;
    ibv_cq_ex* cq =
        real_entry<decltype(mlx5dv_create_cq)>("libmlx5.so.1", __func__)(context, attributes, own_attributes);
    if (cq != nullptr) {
        hcasim_watch_cq(cq, context->cmd_fd);
    }
    return cq;
}
