// Explains what becomes of a program whose libibverbs our provider does not know. libibverbs then goes on to
// the drivers of its own configuration, and says little or nothing.
#include <dlfcn.h>
#include <infiniband/verbs.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "host/preload/process.h"
#include "host/preload/syscall.h"
#include "host/preload/text.h"

namespace hcasim::preload {
namespace {

std::atomic<bool> provider_is_settled{false};

// A program that is linked with libmlx4 has chosen it, and libibverbs looks no further.
bool wants_our_provider() {
    const char* drivers = std::getenv("RDMAV_DRIVERS");
    return process.block != nullptr && drivers != nullptr && contains(drivers, "libhcasim") &&
           dlopen("libmlx4.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr;
}

void explain_missing_provider(void* library_function, bool found_device) {
    Dl_info library{};
    dladdr(library_function, &library);
    dprintf(2, "hcasim: hcasim's own driver does not work with %s (it knows rdma-core 36 to 65); %s\n",
            library.dli_fname,
            found_device ? "the stock driver takes its place"
                         : "no device is found, as that library has no stock mlx4 driver either");
}

}  // namespace
}  // namespace hcasim::preload

HCASIM_EXPORT void hcasim_provider_registered() {
    hcasim::preload::provider_is_settled = true;
}

HCASIM_EXPORT ibv_device** ibv_get_device_list(int* num_devices) {
    using namespace hcasim::preload;
    // Not RTLD_NEXT: the library may have been loaded privately, as Python does.
    void* library = dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void* real = library == nullptr ? nullptr : dlvsym(library, "ibv_get_device_list", "IBVERBS_1.1");
    if (real == nullptr) {
        errno = ENOSYS;
        return nullptr;
    }
    const bool wanted = !provider_is_settled && wants_our_provider();
    ibv_device** devices = reinterpret_cast<decltype(&ibv_get_device_list)>(real)(num_devices);
    if (wanted && devices != nullptr && !provider_is_settled.exchange(true)) {
        explain_missing_provider(real, devices[0] != nullptr);
    }
    return devices;
}
