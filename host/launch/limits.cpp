#include "host/launch/limits.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <new>
#include <system_error>

namespace hcasim::host {
namespace {

struct HostLimit {
    int error;
    decltype(RLIMIT_AS) resource;
    const char* unit;
    rlim_t unit_size;
    char option;
};

constexpr std::initializer_list<HostLimit> host_limits = {
    {EMFILE, RLIMIT_NOFILE, "descriptors", 1, 'n'},
    {ENOMEM, RLIMIT_AS, "KiB of address space", 1024, 'v'},
    {ENOMEM, RLIMIT_DATA, "KiB of data", 1024, 'd'},
    {EFBIG, RLIMIT_FSIZE, "bytes in a file", 1, 'f'},
    {EAGAIN, RLIMIT_NPROC, "processes for this user", 1, 'u'},
};

int error_behind(const std::exception& failure) {
    if (const auto* system = dynamic_cast<const std::system_error*>(&failure)) {
        return system->code().value();
    }
    return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? ENOMEM : 0;
}

}  // namespace

std::string explain_failure(const std::exception& failure) {
    const bool has_no_words = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
    const char* what = has_no_words ? "out of memory" : failure.what();
    for (const HostLimit& known : host_limits) {
        rlimit limit{};
        if (known.error == error_behind(failure) && getrlimit(known.resource, &limit) == 0 &&
            limit.rlim_cur != RLIM_INFINITY) {
            return fmt::format("{}; hcasim has reached its limit of {} {}, which `ulimit -{}` sets", what,
                               limit.rlim_cur / known.unit_size, known.unit, known.option);
        }
    }
    return what;
}

}  // namespace hcasim::host
