// The process's memory map, as the kernel lists it. It is read again when a part that has changed is needed.
#pragma once

#include <cstdint>

namespace hcasim::preload {

// Whose code a mapping holds.
enum class CodeOwner : std::uint8_t {
    program,
    runtime,  // the C and C++ libraries, and the loader
    verbs,
};

struct MappedRange {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    int protection = 0;
    bool is_shared = false;
    bool is_outdated = false;
    CodeOwner owner = CodeOwner::program;
};

// Null if nothing is mapped there. The answer holds until the next call.
const MappedRange* mapping_at(std::uint64_t address);
// Whether the kernel's list could not be read, as when the process is out of descriptors.
bool are_mappings_unknown();

// Returns whether any of the range was executable.
bool outdate_mappings(std::uint64_t begin, std::uint64_t end);

}  // namespace hcasim::preload
