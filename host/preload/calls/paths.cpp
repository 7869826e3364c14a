#include "host/preload/calls/paths.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/calls/served_files.h"
#include "host/preload/text.h"
#include "host/preload/waiting.h"

namespace hcasim::preload {
namespace {

constexpr std::string_view device_directory = "/dev/infiniband/";

// The calls that take a directory have it before the path.
int directory_of(const Syscall& call, std::size_t index) {
    return index == 0 ? AT_FDCWD : call.get<int>(0);
}

PathText::Last kept_if(bool condition) {
    return condition ? PathText::Last::kept : PathText::Last::followed;
}

PathText::Last last_link_in(const Syscall& call) {
    switch (call.number) {
        case SYS_statx:
            return kept_if((call.get<int>(2) & AT_SYMLINK_NOFOLLOW) != 0);
        case SYS_newfstatat:
        case SYS_faccessat2:
            return kept_if((call.get<int>(3) & AT_SYMLINK_NOFOLLOW) != 0);
#if defined(__x86_64__)
        case SYS_lstat:
        case SYS_readlink:
#endif
        case SYS_readlinkat:
        case SYS_lgetxattr:
        case SYS_llistxattr:
            return PathText::Last::kept;
        default:
            return PathText::Last::followed;
    }
}

bool reads_link(const Syscall& call) {
#if defined(__x86_64__)
    return call.number == SYS_readlinkat || call.number == SYS_readlink;
#else
    return call.number == SYS_readlinkat;
#endif
}

// Files such as counters are written afresh.
const char* prepared(const PathText& path) {
    if (path.is_in_tree()) {
        prepare_path(path.on_node());
    }
    return path.on_host();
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

long open_path(const Syscall& call, std::size_t index, int flags, bool allows_links) {
    PathText path;
    if (!path.walk(
            directory_of(call, index), call.get<const char*>(index),
            kept_if((flags & O_NOFOLLOW) != 0 || (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)))) {
        return call.run_until_signal();
    }
    if (path.error() != 0 || (path.followed_link() && !allows_links)) {
        return path.error() != 0 ? path.error() : -ELOOP;
    }
    if (starts_with(path.on_node(), device_directory) && (flags & O_DIRECTORY) == 0) {
        return open_device(path.on_node().data() + device_directory.size(), flags);
    }
    const long number = call.with(index, prepared(path)).run_until_signal();
    if (!failed(number) && path.is_in_tree() && contains(path.on_node(), "counters/")) {
        descriptor(number).is_counter = true;
    }
    return number;
}

// A link in /proc, such as cwd, may name a place in the tree.
long read_link(const Syscall& call, std::size_t index) {
    std::array<char, 512> text;
    const long size = call.with(index + 1, text.data()).with(index + 2, text.size()).run();
    const std::string_view name = name_on_node({text.data(), failed(size) ? 0 : std::size_t(size)});
    const int room = call.get<int>(index + 2);
    // The first byte is the same, and the kernel checks the arguments by writing it.
    const long result = call.with(index + 2, name.empty() ? room : std::min(room, 1)).run();
    if (name.empty() || failed(result)) {
        return result;
    }
    const std::size_t copied = std::min<std::size_t>(name.size(), room);
    std::memcpy(call.get<char*>(index + 1), name.data(), copied);
    return static_cast<long>(copied);
}

// libudev believes only what lies in sysfs.
long name_file_system(long result, std::string_view name, const Syscall& call) {
    if (result == 0 && (starts_with(name, "/sys/") || starts_with(name, "/proc/"))) {
        call.get<struct statfs*>(1)->f_type = starts_with(name, "/sys/") ? SYSFS_MAGIC : PROC_SUPER_MAGIC;
    }
    return result;
}

}  // namespace

const char* redirect(const char* path, PathText& storage) {
    return storage.walk(AT_FDCWD, path, PathText::Last::followed) && storage.error() == 0 ? prepared(storage)
                                                                                          : path;
}

long call_open(const Syscall& call, std::size_t index) {
    return open_path(call, index, call.get<int>(index + 1), true);
}

long call_openat2(const Syscall& call) {
    // The kernel checks the other arguments before it finds that there is no such file.
    if (const long refusal = call.with(1, "").run(); refusal != -ENOENT) {
        return refusal;
    }
    const open_how& how = *call.get<const open_how*>(2);
    if ((how.resolve & (RESOLVE_BENEATH | RESOLVE_IN_ROOT)) != 0) {
        return call.run_until_signal();
    }
    return open_path(call, 1, static_cast<int>(how.flags), (how.resolve & RESOLVE_NO_SYMLINKS) == 0);
}

// As in sysfs, a read from the start takes a new value, and a later one goes on with the old.
void refresh_counter(int number) {
    if (raw(SYS_lseek, number, 0, SEEK_CUR) == 0) {
        prepare_path("/sys/class/infiniband/counters/num_");
    }
}

// A device looks like /dev/null, which is a character device that anyone may open.
long call_with_path(const Syscall& call, std::size_t index) {
    const auto* given = call.get<const char*>(index);
    const int directory = directory_of(call, index);
    if (descriptor(directory).is_device && given != nullptr && *given == '\0') {
        return call.with(index, "/dev/null").run();
    }
    PathText path;
    if (!path.walk(directory, given, last_link_in(call))) {
        return reads_link(call) ? read_link(call, index) : call.run();
    }
    if (path.error() != 0) {
        return path.error();
    }
    const char* real = prepared(path);
    if (starts_with(path.on_node(), device_directory) && raw(SYS_faccessat, AT_FDCWD, real, F_OK) == 0) {
        real = "/dev/null";
    }
    const long result = call.with(index, real).run();
    return call.number == SYS_statfs && path.is_in_tree() ? name_file_system(result, path.on_node(), call)
                                                          : result;
}

long call_getcwd(const Syscall& call) {
    std::array<char, 512> text;
    const std::string_view name = name_on_node(host_path_of(AT_FDCWD, text.data(), text.size()));
    if (name.empty()) {
        return call.run();
    }
    if (name.size() >= call.get<std::size_t>(1)) {
        return -ERANGE;
    }
    std::memcpy(call.get<char*>(0), name.data(), name.size() + 1);
    return static_cast<long>(name.size() + 1);
}

long call_fstatfs(const Syscall& call) {
    std::array<char, 512> text;
    return name_file_system(call.run(),
                            name_on_node(host_path_of(call.get<int>(0), text.data(), text.size())), call);
}

}  // namespace hcasim::preload
