// Registers each kind of memory, changes its mapping, and checks that DMA does what a card's would.
#include <fcntl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <fstream>
#include <map>

#include "test/system/pinning/guest/target.h"

using namespace guest;

namespace {

enum class Kind { anonymous, private_file, shared_anonymous, memfd, file, segment };

struct Subject {
    std::uint8_t* first = nullptr;   // the mapping that is registered
    std::uint8_t* second = nullptr;  // of shared memory

    // A change sets these.
    std::uint8_t* view = nullptr;      // where the program still has the pinned pages, if anywhere
    std::uint8_t* stranger = nullptr;  // zeroed memory that DMA must leave alone
    int protection = read_write;       // of the view
};

int make_file(bool is_in_memory) {
    const int file = is_in_memory ? memfd_create("pinned", 0) : fileno(std::tmpfile());
    REQUIRE(ftruncate(file, 2 * target_size + page) == 0);
    return file;
}

Subject make_subject(Kind kind) {
    if (kind == Kind::anonymous) {
        return {map_fresh()};
    }
    if (kind == Kind::shared_anonymous) {
        std::uint8_t* first = map_fresh(target_size, MAP_SHARED);
        return {first, as_bytes(mremap(first, 0, target_size, MREMAP_MAYMOVE))};
    }
    if (kind == Kind::segment) {
        const int id = shmget(IPC_PRIVATE, target_size, 0600);
        const Subject subject{as_bytes(shmat(id, nullptr, 0)), as_bytes(shmat(id, nullptr, 0))};
        REQUIRE(shmctl(id, IPC_RMID, nullptr) == 0);
        return subject;
    }
    const int file = make_file(kind == Kind::memfd);
    const auto map = [&](int flags) {
        return as_bytes(mmap(nullptr, target_size, read_write, flags, file, page));
    };
    return kind == Kind::private_file ? Subject{map(MAP_PRIVATE)} : Subject{map(MAP_SHARED), map(MAP_SHARED)};
}

void protect(Subject& subject, int protection) {
    REQUIRE(mprotect(subject.first, target_size, protection) == 0);
    subject.protection = protection;
}

void settle_stranger(Subject& subject, int flags = MAP_FIXED_NOREPLACE) {
    subject.stranger = map_fresh(target_size, MAP_PRIVATE | flags, subject.first);
}

void move_away(Subject& subject, std::size_t new_size) {
    subject.view = as_bytes(
        mremap(subject.view, target_size, new_size, MREMAP_MAYMOVE | MREMAP_FIXED, map_fresh(new_size)));
}

void lose(Subject& subject) {
    subject.view = subject.second;
}

const std::map<std::string, void (*)(Subject&)> changes{
    {"read_only", [](Subject& subject) { protect(subject, PROT_READ); }},
    {"no_access", [](Subject& subject) { protect(subject, PROT_NONE); }},
    {"moved_twice",
     [](Subject& subject) {
         move_away(subject, target_size);
         settle_stranger(subject);
         move_away(subject, 2 * target_size);
     }},
    {"grown",
     [](Subject& subject) {
         subject.view = as_bytes(mremap(subject.first, target_size, 1 << 24, MREMAP_MAYMOVE));
     }},
    {"moved_in_halves",
     [](Subject& subject) {
         constexpr std::size_t half = target_size / 2;
         subject.view = map_fresh();
         for (const std::size_t offset : {half, std::size_t{0}}) {
             as_bytes(mremap(subject.first + offset, half, half, MREMAP_MAYMOVE | MREMAP_FIXED,
                             subject.view + offset));
         }
         settle_stranger(subject);
     }},
    {"failed_calls",
     [](Subject& subject) {
         REQUIRE(mmap(subject.first, target_size, read_write, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED);
         REQUIRE(mremap(subject.first, target_size, target_size, MREMAP_MAYMOVE | MREMAP_FIXED,
                        subject.first + 1) == MAP_FAILED);
         REQUIRE(mremap(subject.first, target_size, 0, 0) == MAP_FAILED);
         REQUIRE(mlock(subject.first, target_size) == 0 &&
                 madvise(subject.first, target_size, MADV_DONTNEED) != 0);
         REQUIRE(munlock(subject.first, target_size) == 0);
     }},
    {"forked",
     [](Subject& subject) {
         if (fork() == 0) {
             _exit(munmap(subject.first, target_size));
         }
         REQUIRE(wait(nullptr) > 0);
     }},
    {"unmapped",
     [](Subject& subject) {
         REQUIRE(shmdt(subject.first) == 0 || munmap(subject.first, target_size) == 0);
         settle_stranger(subject);
         lose(subject);
     }},
    {"mapped_over",
     [](Subject& subject) {
         settle_stranger(subject, MAP_FIXED);
         lose(subject);
     }},
    {"moved_over",
     [](Subject& subject) {
         subject.stranger = as_bytes(
             mremap(map_fresh(), target_size, target_size, MREMAP_MAYMOVE | MREMAP_FIXED, subject.first));
         lose(subject);
     }},
    {"attached_over",
     [](Subject& subject) {
         const int id = shmget(IPC_PRIVATE, target_size, 0600);
         subject.stranger = as_bytes(shmat(id, subject.first, SHM_REMAP));
         REQUIRE(shmctl(id, IPC_RMID, nullptr) == 0);
         lose(subject);
     }},
    {"emptied",
     [](Subject& subject) {
         REQUIRE(madvise(subject.first, target_size, MADV_DONTNEED) == 0);
         if (subject.second == nullptr) {
             subject.stranger = subject.first;
             lose(subject);
         }
     }},
};

template <typename Use>
void with_access(const Subject& subject, Use use) {
    if (subject.view != nullptr) {
        REQUIRE(mprotect(subject.view, target_size, read_write) == 0);
        use();
        REQUIRE(mprotect(subject.view, target_size, subject.protection) == 0);
    }
}

void check(const Target& target, const Subject& subject) {
    REQUIRE(target.reads_as(1));
    target.write(7);
    REQUIRE(target.reads_as(7));
    REQUIRE(subject.second == nullptr || is_all(subject.second, 7));
    with_access(subject, [&] {
        REQUIRE(is_all(subject.view, 7));
        std::fill_n(subject.view, target_size, 3);
    });
    REQUIRE(target.reads_as(subject.view != nullptr ? 3 : 7));
    REQUIRE(subject.stranger == nullptr || is_all(subject.stranger, 0));
}

void try_change(const std::string& change, std::initializer_list<Kind> kinds) {
    for (const Kind kind : kinds) {
        report("kind", static_cast<int>(kind));
        Subject subject = make_subject(kind);
        std::fill_n(subject.first, target_size, 1);
        const Target target(subject.first);
        subject.view = subject.first;
        changes.at(change)(subject);
        check(target, subject);
    }
}

int count_mappings_of(const std::string& name) {
    std::ifstream maps("/proc/self/maps");
    int count = 0;
    for (std::string line; std::getline(maps, line);) {
        count += line.find(name) != std::string::npos ? 1 : 0;
    }
    return count;
}

}  // namespace

GUEST_CASE(changes_private) {
    try_change(argument, {Kind::anonymous, Kind::private_file});
}

GUEST_CASE(changes_shared) {
    try_change(argument, {Kind::shared_anonymous, Kind::memfd, Kind::file, Kind::segment});
}

GUEST_CASE(shrinks_mapping) {
    std::uint8_t* bytes = map_fresh();
    const Target target(bytes);
    REQUIRE(mremap(bytes, target_size, page, 0) == bytes);
    REQUIRE(mremap(bytes, page, target_size, 0) == bytes);
    target.write(7);
    REQUIRE(is_all(bytes, 7, page) && is_all(bytes + page, 0, target_size - page) && target.reads_as(7));
}

GUEST_CASE(shrinks_heap) {
    std::uint8_t* bytes = map_fresh();
    Target target(bytes);
    const long old_end = syscall(SYS_brk, 0);
    const long start = (old_end + page - 1) / page * page;
    const auto end_heap_at = [](long end) { return syscall(SYS_brk, end) == end; };
    REQUIRE(end_heap_at(start + target_size));
    bytes = reinterpret_cast<std::uint8_t*>(start);
    REQUIRE(ibv_rereg_mr(target.region, IBV_REREG_MR_CHANGE_TRANSLATION, nullptr, bytes, target_size, 0) ==
            0);
    target.link.near.peer.buffer = start;

    REQUIRE(!end_heap_at(page));
    target.write(5);
    REQUIRE(is_all(bytes, 5));
    REQUIRE(end_heap_at(start) && end_heap_at(start + target_size) && target.reads_as(5));
    target.write(7);
    REQUIRE(is_all(bytes, 0) && end_heap_at(old_end));
}

GUEST_CASE(unmaps_file_for_a_while) {
    const int file = make_file(true);
    const auto map = [&] { return as_bytes(mmap(nullptr, target_size, read_write, MAP_SHARED, file, 0)); };
    {
        std::uint8_t* bytes = map();
        const Target target(bytes);
        REQUIRE(munmap(bytes, target_size) == 0);
        target.write(7);
        REQUIRE(is_all(bytes = map(), 7) && munmap(bytes, target_size) == 0);
    }
    REQUIRE(count_mappings_of("memfd:pinned") == 0);
}

// The file has new pages in the end, of which a card knows nothing.
GUEST_CASE(cuts_file) {
    const int file = make_file(true);
    std::uint8_t* bytes = as_bytes(mmap(nullptr, target_size, read_write, MAP_SHARED, file, 0));
    const Target target(bytes);
    if (argument == "truncate") {
        REQUIRE(ftruncate(file, page) == 0 && ftruncate(file, target_size) == 0);
    } else if (argument == "punch") {
        REQUIRE(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, page, target_size) == 0);
    } else if (argument == "remove") {
        REQUIRE(madvise(bytes + page, target_size - page, MADV_REMOVE) == 0);
    } else {
        REQUIRE(truncate(("/proc/self/fd/" + std::to_string(file)).c_str(), page) == 0);
    }
    target.write(7);
    REQUIRE(ftruncate(file, target_size) == 0);
    REQUIRE(is_all(bytes, 7, page) && is_all(bytes + page, 0, target_size - page));
}

GUEST_CASE(child_keeps_its_copy) {
    std::uint8_t* bytes = map_fresh();
    const Target target(bytes);
    target.write(1);
    if (fork() == 0) {
        usleep(1000);
        _exit(is_all(bytes, 1) ? 0 : 1);
    }
    target.write(7);
    int status = 1;
    REQUIRE(wait(&status) > 0 && status == 0 && is_all(bytes, 7));
}
