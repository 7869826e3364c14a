#include "host/preload/calls/paths.h"

#include <fcntl.h>

#include <algorithm>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

constexpr std::string_view device_directory = "/dev/infiniband/";

bool is_redirected(std::string_view path) {
    const auto& patterns = settings().redirected;
    return std::any_of(patterns.begin(), patterns.end(), [&](const auto& entry) {
        const std::string_view pattern = entry.data();
        if (pattern.empty()) {
            return false;
        }
        return pattern.back() == '*' ? starts_with(path, {pattern.data(), pattern.size() - 1})
                                     : path == pattern;
    });
}

bool names_device(const char* path) {
    return path != nullptr && starts_with(path, device_directory) && path[device_directory.size()] != '\0' &&
           path[device_directory.size()] != '.';
}

long open_device(const char* name, int flags) {
    const Hook hook;
    made_progress();
    set_request_text(name);
    const long result = ask(protocol::Call::file_open).value;
    if (failed(result)) {
        return result;
    }
    process.opened_device = true;
    const long number = install_opened_file(flags);
    descriptor(number).is_device = true;
    return number;
}

}  // namespace

const char* redirect(const char* path, Path& storage) {
    if (path == nullptr || *path != '/' || !is_redirected(path)) {
        return path;
    }
    const Hook hook;
    set_request_text(path);
    ask(protocol::Call::prepare_path);
    storage << settings().tree.data() << path;
    return storage.overflowed() ? path : storage.c_str();
}

long call_open(const Syscall& call, std::size_t index) {
    const auto* path = call.get<const char*>(index);
    if (names_device(path)) {
        return open_device(path + device_directory.size(), call.get<int>(index + 1));
    }
    Path storage;
    const char* real = redirect(path, storage);
    const long number = call.with(index, real).run();
    if (real != path && !failed(number) && contains(path, "/counters/")) {
        descriptor(number).is_counter = true;
    }
    return number;
}

// As in sysfs, a read from the start takes a new value, and a later one goes on with the old.
void refresh_counter(int number) {
    if (raw(SYS_lseek, number, 0, SEEK_CUR) == 0) {
        Path unused;
        redirect("/sys/class/infiniband/counters", unused);
    }
}

// A device looks like /dev/null, which is a character device that anyone may open.
long call_with_path(const Syscall& call, std::size_t index) {
    const auto* path = call.get<const char*>(index);
    if (index == 1 && path != nullptr && *path == '\0' && descriptor(call.get<int>(0)).is_device) {
        return call.with(index, "/dev/null").run();
    }
    Path storage;
    const char* real = redirect(path, storage);
    if (names_device(path) && raw(SYS_faccessat, AT_FDCWD, real, F_OK) == 0) {
        real = "/dev/null";
    }
    return call.with(index, real).run();
}

}  // namespace hcasim::preload
