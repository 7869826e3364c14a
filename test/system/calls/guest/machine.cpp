#include <fcntl.h>
#include <linux/mempolicy.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>

#include "test/system/calls/guest/transcript.h"

using namespace guest;

namespace {

constexpr long page = 4096;

std::array<char, 512> room;

}  // namespace

CALLS(descriptors) {
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    SHOW(dup, closed);
    SHOW(dup2, timer, 200);
    SHOW(dup2, timer, -1);
    SHOW(dup3, timer, 201, O_CLOEXEC);
    SHOW(dup3, timer, timer, 0);
    SHOW(fcntl, 201, F_GETFD);
    SHOW(fcntl, timer, F_DUPFD, 200);
    const long copy = TRY(dup, timer);
    SHOW(close, timer);
    SHOW(close, timer);
    SHOW(timerfd_gettime, copy, room.data());
    SHOW(timerfd_gettime, 202, room.data());
    SHOW(fstat, 202, bad);
    SHOW(fstat, 202, room.data());
    SHOW(close_range, 202, 200, 0);
    SHOW(close_range, 200, 202, 0);
    SHOW(timerfd_gettime, 202, room.data());
}

CALLS(paths) {
    const std::string endless(5000, 'x');
    const open_how how{O_RDONLY, 0, 0};
    const std::array<const void*, 6> paths = {
        "/sys/class", "/sys/class/nonexistent", "", endless.c_str(), bad, nullptr};
    for (const void* path : paths) {
        TRY(open, path, O_RDONLY);
        TRY(openat, AT_FDCWD, path, O_RDONLY);
        TRY(openat2, AT_FDCWD, path, &how, sizeof how);
        SHOW(stat, path, room.data());
        SHOW(lstat, path, room.data());
        SHOW(newfstatat, AT_FDCWD, path, room.data(), 0);
        SHOW(statx, AT_FDCWD, path, 0, STATX_MODE, room.data());
        SHOW(statfs, path, room.data());
        SHOW(access, path, R_OK);
        SHOW(faccessat, AT_FDCWD, path, R_OK);
        SHOW(faccessat2, AT_FDCWD, path, R_OK, 0);
        SHOW(readlink, path, room.data(), room.size());
        SHOW(readlinkat, AT_FDCWD, path, room.data(), room.size());
        TRY(getxattr, path, nullptr, room.data(), room.size());
        TRY(lgetxattr, path, nullptr, room.data(), room.size());
        TRY(listxattr, path, bad, 0);
        TRY(llistxattr, path, bad, 0);
        SHOW(chdir, path);
    }
    SHOW(openat, closed, "relative", O_RDONLY);
    SHOW(stat, "/sys/class", bad);
    SHOW(getcwd, room.data(), room.size());
    SHOW(getcwd, room.data(), 2);
    SHOW(getcwd, bad, room.size());
    SHOW(fstatfs, open(".", O_RDONLY), room.data());
    SHOW(fstatfs, closed, room.data());
    SHOW(readlink, "/proc/self/cwd", room.data(), room.size());
    SHOW(readlink, "/proc/self/cwd", bad, room.size());
}

CALLS(mappings) {
    constexpr int plain = MAP_PRIVATE | MAP_ANONYMOUS;
    const int file = scratch_file();
    SHOW(ftruncate, file, -1);
    SHOW(ftruncate, file, page);
    SHOW(fallocate, file, 0, 0, 2 * page);
    SHOW(fallocate, closed, 0, 0, page);
    SHOW(mmap, nullptr, 0, PROT_READ, plain, -1, 0);
    SHOW(mmap, nullptr, page, PROT_READ, MAP_SHARED, closed, 0);
    SHOW(mmap, nullptr, page, PROT_READ, MAP_SHARED, timerfd_create(CLOCK_MONOTONIC, 0), 0);
    long start = TRY(mmap, nullptr, 2 * page, PROT_READ | PROT_WRITE, plain, -1, 0);
    SHOW(mremap, start, page, 2 * page, 0);
    SHOW(mremap, start + 1, page, page, 0);
    start = TRY(mremap, start, 2 * page, 64 * page, MREMAP_MAYMOVE);
    SHOW(mprotect, start, page, PROT_NONE);
    SHOW(mprotect, start + 1, page, PROT_NONE);
    SHOW(pkey_mprotect, start + 1, page, PROT_NONE, -1);
    SHOW(madvise, start, page, MADV_DONTNEED);
    SHOW(madvise, start, page, 999);
    SHOW(remap_file_pages, start, page, 1, 0, 0);
    SHOW(munmap, start + 1, page);
    SHOW(munmap, start, 64 * page);
    NOTE(TRY(brk, 0) == call(SYS_brk, {8}));

    SHOW(shmget, IPC_PRIVATE, 0, 0600);
    const long segment = TRY(shmget, IPC_PRIVATE, page, 0600);
    const long attached = TRY(shmat, segment);
    shmctl(static_cast<int>(segment), IPC_RMID, nullptr);
    SHOW(shmdt, attached);
    SHOW(shmdt, attached);
    SHOW(shmat, segment);
}

// A node has a name and cores of its own, so only the calls' success is compared.
CALLS(identity) {
    cpu_set_t cores{};
    SHOW(uname, room.data());
    SHOW(uname, bad);
    SHOW(getcpu, room.data(), nullptr);
    SHOW(getcpu, bad);
    SHOW(sched_setaffinity, 0, sizeof cores, &cores);
    SHOW(sched_getaffinity, 0, 3, &cores);
    SHOW(sched_getaffinity, 0, sizeof cores, bad);
    SHOW(sched_getaffinity, 0x7ffffff0, sizeof cores, &cores);
    TRY(sched_getaffinity, 0, sizeof cores, &cores);
    SHOW(sched_setaffinity, 0, sizeof cores, bad);
    SHOW(sched_setaffinity, 0, sizeof cores, &cores);
}

CALLS(numa) {
    const unsigned long first_node = 1;
    const unsigned long no_node = 0;
    int mode = -1;
    void* start =
        mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    SHOW(set_mempolicy, MPOL_BIND, &first_node, 64);
    SHOW(set_mempolicy, MPOL_BIND, &no_node, 64);
    SHOW(set_mempolicy, MPOL_BIND, bad, 64);
    SHOW(set_mempolicy, 77, &first_node, 64);
    SHOW(get_mempolicy, &mode);
    NOTE(mode);
    SHOW(get_mempolicy, bad);
    SHOW(get_mempolicy, &mode, nullptr, 0, nullptr, 64);
    SHOW(mbind, start, page, MPOL_BIND, &first_node, 64, 0);
    SHOW(mbind, static_cast<char*>(start) + 1, page, MPOL_BIND, &first_node, 64, 0);
    SHOW(mbind, start, page, MPOL_BIND, bad, 64, 0);
    SHOW(move_pages, 0, 1, &start, nullptr, &mode, 0);
    SHOW(move_pages, 0, 1, bad, nullptr, &mode, 0);
}
