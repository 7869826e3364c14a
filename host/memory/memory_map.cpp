#include "host/memory/memory_map.h"

#include <sys/sysmacros.h>

#include <cstdlib>
#include <fstream>
#include <string>

namespace hcasim::host {
namespace {

// A line reads "start-end rwxs offset major:minor inode path".
MapsLine parse_maps_line(const std::string& line) {
    MapsLine mapping;
    char* rest = nullptr;
    mapping.start = std::strtoull(line.c_str(), &rest, 16);
    mapping.end = std::strtoull(rest + 1, &rest, 16);
    mapping.is_readable = rest[1] == 'r';
    mapping.is_writable = rest[2] == 'w';
    mapping.is_shared = rest[4] == 's';
    if (const std::size_t path = line.find('/'); rest[3] == 'x' && path != std::string::npos) {
        mapping.path = line.substr(path);
        mapping.offset = std::strtoull(rest + 5, nullptr, 16);
    }
    if (mapping.is_shared) {
        mapping.origin = mapping.start - std::strtoull(rest + 5, &rest, 16);
        const auto major = std::strtoul(rest, &rest, 16);
        const auto minor = std::strtoul(rest + 1, &rest, 16);
        mapping.object = {makedev(major, minor), std::strtoull(rest, nullptr, 10),
                          line.find(" /SYSV") != std::string::npos};
    }
    return mapping;
}

}  // namespace

bool for_each_mapping(pid_t pid, const std::function<bool(const MapsLine&)>& visit) {
    std::ifstream maps("/proc/" + std::to_string(pid) + "/maps");
    if (maps.peek() == std::ifstream::traits_type::eof()) {
        return false;
    }
    for (std::string line; std::getline(maps, line) && visit(parse_maps_line(line));) {
    }
    return true;
}

}  // namespace hcasim::host
