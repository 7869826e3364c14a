// Mappings of the device, and the calls that change any mapping.
#include <linux/falloc.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/preload/calendar_page.h"
#include "host/preload/calls/calls.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/calls/huge_pages.h"
#include "host/preload/calls/pinned_memory.h"
#include "host/preload/thread.h"

namespace hcasim::preload {
namespace {

using protocol::PageFate;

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
    if (failed(address)) {
        return address;
    }
    auto* bytes = reinterpret_cast<std::uint8_t*>(address);
    if (const auto role = static_cast<protocol::PageRole>(verdict); role == protocol::PageRole::clock) {
        descriptor(number).clock = bytes;
    } else if (role == protocol::PageRole::calendar) {
        descriptor(number).calendar = bytes;
        refresh_calendar_page(bytes);
    } else if (!add_register_page(number, bytes, call.get<std::uint32_t>(5), role)) {
        raw(SYS_munmap, address, call.words[1]);
        return -ENOMEM;
    }
    return address;
}

long map_anything(const Syscall& call) {
    if ((call.words[3] & MAP_ANONYMOUS) != 0) {
        return (call.words[3] & MAP_HUGETLB) != 0 ? map_huge_pages(call) : call.run();
    }
    return descriptor(call.get<int>(4)).served ? map_device(call) : call.run();
}

long remap(const Syscall& call) {
    const long address = call.words[0];
    const long old_size = round_to_page(call.words[1]);
    const long new_size = round_to_page(call.words[2]);
    const int flags = call.get<int>(3);
    // Pages that stay where they are need not be copied.
    if ((flags & ~MREMAP_MAYMOVE) == 0 && old_size != 0) {
        const PagesAtRisk tail(address + new_size, old_size - new_size);
        const long in_place = tail.unless_failed(call.with(3, 0).run());
        if (in_place != -ENOMEM || flags == 0) {
            return in_place;
        }
    }
    const PagesAtRisk replaced(call.words[4], (flags & MREMAP_FIXED) != 0 ? new_size : 0);
    const PagesAtRisk moving(address, old_size);
    const long result = replaced.unless_failed(moving.unless_failed(call.run()));
    if (!failed(result)) {
        moving.moved(result, std::min(old_size, new_size));
    }
    return result;
}

// The result is the new end of the heap, which is the old one if the call failed.
long move_break(const Syscall& call) {
    if (!are_pages_followed() || call.words[0] == 0) {
        return call.run();
    }
    const long end = round_to_page(call.words[0]);
    const PagesAtRisk tail(end, round_to_page(raw(SYS_brk, 0)) - end);
    const long result = call.run();
    if (result != call.words[0]) {
        tail.stayed();
    }
    return result;
}

bool may_pin_shared_memory() {
    return process.opened_device && has_mapped_shared_memory();
}

long empty_pages(const Syscall& call, PageFate fate) {
    const PagesAtRisk pages(call.words[0], call.words[1], fate);
    const long result = call.run();
    // ENOMEM only says that the range has holes.
    return result == -ENOMEM ? result : pages.unless_failed(result);
}

long remove_pages(const Syscall& call) {
    const Hook hook;
    ask(protocol::Call::sync);
    const long result = call.run();
    if (!failed(result) || result == -ENOMEM) {
        ask(protocol::Call::pages_removed, {call.words[0], round_to_page(call.words[1])});
    }
    return result;
}

long advise(const Syscall& call) {
    // Older headers lack these.
    constexpr int dontneed_locked = 24;
    constexpr int guard_install = 102;
    switch (call.get<int>(2)) {
        case MADV_DONTNEED:
        case dontneed_locked:
            return empty_pages(call, PageFate::emptied);
        case guard_install:
            return empty_pages(call, PageFate::unmapped);
        case MADV_REMOVE:
            return may_pin_shared_memory() ? remove_pages(call) : call.run();
        default:
            return call.run();
    }
}

// The simulator can write to private pages whatever their protection.
long protect_pages(const Syscall& call) {
    const bool matters = (call.words[2] & PROT_WRITE) == 0 && may_pin_shared_memory();
    const PagesAtRisk pages(call.words[0], matters ? call.words[1] : 0, PageFate::write_protected);
    return call.run();
}

long attach_segment(const Syscall& call) {
    shmid_ds segment{};
    if ((call.words[2] & SHM_REMAP) != 0) {
        raw(SYS_shmctl, call.words[0], IPC_STAT, &segment);
    }
    const long address = (call.words[2] & SHM_RND) != 0 ? call.words[1] & -memory_page_size : call.words[1];
    const PagesAtRisk replaced(address, static_cast<long>(segment.shm_segsz));
    const long result = replaced.unless_failed(call.run());
    note_shared_mapping();
    narrow_horizons(process.shares_memory);
    return result;
}

// The whole pages from `start` up to `end` leave the file.
long cut_file(const Syscall& call, long start, long end) {
    struct stat file = {};
    if (!may_pin_shared_memory() || failed(raw(SYS_fstat, call.words[0], &file)) || start >= file.st_size) {
        return call.run();
    }
    const Hook hook;
    ask(protocol::Call::sync);
    const long result = call.run();
    const long first = round_to_page(start);
    if (const long past = end & -memory_page_size; !failed(result) && first < past) {
        ask(protocol::Call::file_cut, {to_word(file.st_dev), to_word(file.st_ino), first, past - first});
    }
    return result;
}

long punch_hole(const Syscall& call) {
    long end = 0;
    return (call.words[1] & FALLOC_FL_PUNCH_HOLE) != 0 &&
                   !__builtin_add_overflow(call.words[2], call.words[3], &end)
               ? cut_file(call, call.words[2], end)
               : call.run();
}

}  // namespace

long call_mmap(const Syscall& call) {
    const bool replaces = (call.words[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE)) == MAP_FIXED;
    const PagesAtRisk replaced(call.words[0], replaces ? call.words[1] : 0);
    const long result = replaced.unless_failed(map_anything(call));
    if ((call.words[3] & MAP_SHARED) != 0) {
        note_shared_mapping();
        if ((call.words[3] & MAP_ANONYMOUS) != 0 || !descriptor(call.get<int>(4)).served) {
            narrow_horizons(process.shares_memory);
        }
    }
    return result;
}

long call_on_mappings(const Syscall& call) {
    switch (call.number) {
        case SYS_mremap:
            return remap(call);
        case SYS_brk:
            return move_break(call);
        case SYS_madvise:
            return advise(call);
        case SYS_mprotect:
        case SYS_pkey_mprotect:
            return protect_pages(call);
        case SYS_shmat:
            return attach_segment(call);
        case SYS_shmdt:
            return PagesAtRisk(call.words[0], 1, PageFate::detached).unless_failed(call.run());
        case SYS_ftruncate:
            return cut_file(call, call.words[1], std::numeric_limits<long>::max());
        case SYS_fallocate:
            return punch_hole(call);
        default:  // munmap and remap_file_pages
            return PagesAtRisk(call.words[0], call.words[1]).unless_failed(call.run());
    }
}

}  // namespace hcasim::preload
