#include "host/preload/cache/mappings.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "host/preload/syscall.h"
#include "host/preload/text.h"

namespace hcasim::preload {
namespace {

// Linux allows a process 65,530 by default.
std::array<MappedRange, 1 << 16> mappings;
std::size_t mapping_count = 0;
bool is_list_incomplete = false;

CodeOwner owner_of(std::string_view line) {
    line.remove_prefix(line.rfind('/') + 1);
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
        return std::any_of(names.begin(), names.end(),
                           [&](std::string_view name) { return starts_with(line, name); });
    };
    if (is_one_of({"libibverbs.", "libmlx4.", "libmlx4-", "libmlx5.", "libmlx5-", "libhcasim-rdmav"})) {
        return CodeOwner::verbs;
    }
    return is_one_of({"libc.so", "libc-2", "libpthread", "ld-linux", "ld-2", "libstdc++.", "libgcc_s"})
               ? CodeOwner::runtime
               : CodeOwner::program;
}

// A line starts like "7f00-7f80 r-xp ", and ends with a path.
void add_mapping(std::string_view line) {
    MappedRange& mapping = mappings[mapping_count++] = {};
    const char* dash = std::from_chars(line.begin(), line.end(), mapping.begin, 16).ptr;
    const char* rights = std::from_chars(dash + 1, line.end(), mapping.end, 16).ptr + 1;
    mapping.protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                         (rights[2] == 'x' ? PROT_EXEC : 0);
    mapping.is_shared = rights[3] == 's';
    mapping.owner = (mapping.protection & PROT_EXEC) != 0 ? owner_of(line) : CodeOwner::program;
}

void read_mappings() {
    const long file = raw(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
    is_list_incomplete = failed(file);
    if (is_list_incomplete) {
        return;
    }
    mapping_count = 0;
    std::array<char, 16384> buffer;
    std::size_t kept = 0;
    for (long size = 0; (size = raw(SYS_read, file, buffer.data() + kept, buffer.size() - kept)) > 0;) {
        std::string_view rest(buffer.data(), kept + size);
        for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;
             rest.remove_prefix(end + 1)) {
            is_list_incomplete = mapping_count == mappings.size();
            if (!is_list_incomplete) {
                add_mapping({rest.data(), end});
            }
        }
        kept = std::copy(rest.begin(), rest.end(), buffer.begin()) - buffer.begin();
    }
    raw(SYS_close, file);
}

MappedRange* first_ending_after(std::uint64_t address) {
    return std::partition_point(mappings.data(), mappings.data() + mapping_count,
                                [&](const MappedRange& mapping) { return mapping.end <= address; });
}

const MappedRange* known_mapping_at(std::uint64_t address) {
    const MappedRange* found = first_ending_after(address);
    return found != mappings.data() + mapping_count && found->begin <= address && !found->is_outdated
               ? found
               : nullptr;
}

}  // namespace

const MappedRange* mapping_at(std::uint64_t address) {
    if (const MappedRange* known = known_mapping_at(address)) {
        return known;
    }
    read_mappings();
    return known_mapping_at(address);
}

bool are_mappings_unknown() {
    return is_list_incomplete;
}

bool outdate_mappings(std::uint64_t begin, std::uint64_t end) {
    bool held_code = false;
    for (MappedRange* mapping = first_ending_after(begin);
         mapping != mappings.data() + mapping_count && mapping->begin < end; ++mapping) {
        mapping->is_outdated = true;
        held_code = held_code || (mapping->protection & PROT_EXEC) != 0;
    }
    return held_code;
}

}  // namespace hcasim::preload
