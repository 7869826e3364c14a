// Mappings of the device, and the end of any mapping: a card goes on using pinned pages that were unmapped.
#include <sys/mman.h>

#include "hcasim/mlx4/doorbell.h"
#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/calls/huge_pages.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

constexpr long page_size = 4096;

long round_to_page(long size) {
    return (size + page_size - 1) & -page_size;
}

// Whether the simulator knows of any pages, by a pin or by their NUMA node.
bool are_pages_followed() {
    return process.opened_device || process.chooses_places;
}

void announce_unmapping(long address, long size) {
    if (are_pages_followed() && size > 0 && address % page_size == 0) {
        const Hook hook;
        ask(protocol::Call::unmapping, {address, round_to_page(size)});
    }
}

// The provider's stores land in plain memory, where verbs.cpp finds them when the verb returns.
long map_device(const Syscall& call) {
    const int number = call.get<int>(4);
    const Hook hook;
    const long verdict = ask(protocol::Call::file_map, {number, call.words[5], call.words[1]}).value;
    if (failed(verdict)) {
        return verdict;
    }
    const long address = raw(SYS_mmap, call.words[0], call.words[1], PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | (call.words[3] & MAP_FIXED), -1, 0);
    if (!failed(address) && call.words[5] == mlx4::uar_page_offset) {
        descriptor(number).uar = reinterpret_cast<std::uint8_t*>(address);
    } else if (!failed(address) && call.words[5] == mlx4::blueflame_page_offset) {
        descriptor(number).blueflame = reinterpret_cast<std::uint8_t*>(address);
    } else if (!failed(address) && call.words[5] == mlx4::clock_page_offset) {
        descriptor(number).clock = reinterpret_cast<std::uint8_t*>(address);
    }
    return address;
}

long remap(const Syscall& call) {
    const long address = call.words[0];
    const long old_size = round_to_page(call.words[1]);
    const long new_size = round_to_page(call.words[2]);
    if ((call.words[3] & MREMAP_FIXED) != 0) {
        announce_unmapping(call.words[4], new_size);
    }
    if ((call.words[3] & ~MREMAP_MAYMOVE) == 0 && are_pages_followed()) {
        announce_unmapping(address + new_size, old_size - new_size);
        const long in_place = call.with(3, 0).run();
        if (!failed(in_place) || call.words[3] == 0) {
            return in_place;
        }
    }
    announce_unmapping(address, old_size);
    return call.run();
}

}  // namespace

long call_mmap(const Syscall& call) {
    if ((call.words[3] & MAP_FIXED) != 0) {
        announce_unmapping(call.words[0], call.words[1]);
    }
    if ((call.words[3] & MAP_HUGETLB) != 0 && (call.words[3] & MAP_ANONYMOUS) != 0) {
        return map_huge_pages(call);
    }
    const bool is_device = (call.words[3] & MAP_ANONYMOUS) == 0 && descriptor(call.get<int>(4)).served;
    return is_device ? map_device(call) : call.run();
}

long call_unmap(const Syscall& call) {
    if (call.number == SYS_mremap) {
        return remap(call);
    }
    if (call.number == SYS_brk) {
        if (are_pages_followed() && call.words[0] != 0) {
            const long end = round_to_page(call.words[0]);
            announce_unmapping(end, round_to_page(raw(SYS_brk, 0)) - end);
        }
    } else if (call.number == SYS_munmap || call.get<int>(2) == MADV_DONTNEED) {
        announce_unmapping(call.words[0], call.words[1]);
    }
    return call.run();
}

}  // namespace hcasim::preload
