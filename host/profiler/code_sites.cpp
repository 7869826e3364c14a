#include "host/profiler/code_sites.h"

#include "host/memory/memory_map.h"
#include "host/profiler/object_file.h"

namespace hcasim::host {

struct CodeSites::ReadObject {
    ObjectFile file;
    std::map<std::uint64_t, CodeSite> sites;  // by offset
};

CodeSites::CodeSites() = default;
CodeSites::~CodeSites() = default;

const CodeSite* CodeSites::site_of(const CallRecord& call, pid_t pid, Known& known) {
    const CodeSite* site = site_at(call.place, pid, known);
    return site != nullptr && call.outer_place != 0 && is_in_wrapper(*site)
               ? site_at(call.outer_place, pid, known)
               : site;
}

const CodeSite* CodeSites::site_at(std::uint64_t address, pid_t pid, Known& known) {
    constexpr std::size_t most_sites = 100'000;
    if (const auto found = known.find(address); found != known.end()) {
        return found->second;
    }
    if (count_ == most_sites) {
        return nullptr;
    }
    MapsLine mapping;
    for_each_mapping(pid, [&](const MapsLine& each) {
        if (each.start <= address && address < each.end && !each.path.empty()) {
            mapping = each;
        }
        return each.end <= address;
    });
    std::unique_ptr<ReadObject>& object = objects_[mapping.path];
    if (!object) {
        object = std::make_unique<ReadObject>(ReadObject{ObjectFile(mapping.path), {}});
    }
    const auto [entry, is_new] = object->sites.try_emplace(address - mapping.start + mapping.offset);
    if (is_new) {
        entry->second = object->file.site_at(entry->first);
        ++count_;
    }
    return known[address] = &entry->second;
}

}  // namespace hcasim::host
