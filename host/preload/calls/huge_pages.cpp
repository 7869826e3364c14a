#include "host/preload/calls/huge_pages.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include <cerrno>

namespace hcasim::preload {
namespace {

// mmap and shmget both take the logarithm of the page size in these bits, or 0 for the default.
constexpr unsigned huge_size_shift = 26;
constexpr unsigned huge_size_bits = 0x3fU << huge_size_shift;

unsigned long huge_page_size(unsigned flags) {
    constexpr unsigned default_log = 21;
    const unsigned log = flags >> huge_size_shift;
    return 1UL << (log == 0 ? default_log : log);
}

unsigned long round_up(unsigned long value, unsigned long unit) {
    return (value + unit - 1) & -unit;
}

}  // namespace

long map_huge_pages(const Syscall& call) {
    const auto flags = call.get<unsigned>(3);
    const unsigned long page = huge_page_size(flags);
    const unsigned long size = round_up(call.words[1], page);
    const Syscall plain = call.with(1, size).with(3, flags & ~(MAP_HUGETLB | huge_size_bits));
    if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) != 0 || size == 0) {
        return call.words[0] % page == 0 ? plain.run() : -EINVAL;
    }
    const long wide = plain.with(1, size + page).run();
    if (failed(wide)) {
        return wide;
    }
    const unsigned long start = round_up(wide, page);
    raw(SYS_munmap, wide, start - wide);
    raw(SYS_munmap, start + size, wide + page - start);
    return static_cast<long>(start);
}

long call_shmget(const Syscall& call) {
    const auto flags = call.get<unsigned>(2);
    if ((flags & SHM_HUGETLB) == 0) {
        return call.run();
    }
    return call.with(1, round_up(call.words[1], huge_page_size(flags)))
        .with(2, flags & ~(SHM_HUGETLB | huge_size_bits))
        .run();
}

}  // namespace hcasim::preload
