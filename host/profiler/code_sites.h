// Finds what the addresses in a running program stand for.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>

#include "hcasim/origin.h"
#include "host/protocol/driver_event.h"

namespace hcasim::host {

class ObjectFile;

class CodeSites {
public:
    // What is known of the addresses of one image of one process.
    using Known = std::unordered_map<std::uint64_t, const CodeSite*>;

    CodeSites();
    ~CodeSites();

    // Null if the run has too many sites already.
    const CodeSite* site_of(const CallRecord& call, pid_t pid, Known& known);

private:
    struct ReadObject;

    const CodeSite* site_at(std::uint64_t address, pid_t pid, Known& known);

    // Processes share these, so that a site is the same in each.
    std::map<std::string, std::unique_ptr<ReadObject>> objects_;
    std::size_t count_ = 0;
};

}  // namespace hcasim::host
