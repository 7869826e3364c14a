// A program's mappings, as Linux lists them.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <tuple>

namespace hcasim::host {

using UserAddress = std::uint64_t;

inline constexpr std::size_t page_bytes = 4096;

// A file, a System V segment or anonymous shared memory.
struct SharedObject {
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    bool is_segment = false;  // then `inode` is its id, which a file may have as well

    auto key() const { return std::tie(device, inode, is_segment); }
    bool operator==(const SharedObject& other) const { return key() == other.key(); }
    bool operator<(const SharedObject& other) const { return key() < other.key(); }
};

struct MapsLine {
    UserAddress start = 0;
    UserAddress end = 0;
    bool is_readable = false;
    bool is_writable = false;
    bool is_shared = false;
    SharedObject object;
    UserAddress origin = 0;  // where the object's first byte would be, modulo 2^64
    // Of a file with code.
    std::string path;
    std::uint64_t offset = 0;
};

// Visits the mappings in order, until `visit` returns false. Returns false if there is no list, as when the
// program has made itself undumpable or its first thread has ended.
bool for_each_mapping(pid_t pid, const std::function<bool(const MapsLine&)>& visit);

}  // namespace hcasim::host
