// Where one program maps shared memory.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "host/memory/memory_map.h"

namespace hcasim::host {

// A second mapping that the preload has made for us, and of which the program knows nothing. It keeps pinned
// pages within reach, whatever becomes of the first.
struct SpareMapping {
    UserAddress start = 0;
    UserAddress end = 0;
    SharedObject object;
};

class SharedMappings {
public:
    explicit SharedMappings(pid_t pid) : pid_(pid) {}

    // Reads the list from Linux: always, or only if the program's count of changes to it has moved.
    void reread();
    void update(std::uint32_t changes);

    // The result holds until the list is read again.
    const MapsLine* at(UserAddress address) const;
    const std::multimap<SharedObject, MapsLine>& by_object() const { return by_object_; }
    bool is_spare(UserAddress address) const;

    std::shared_ptr<const SpareMapping> add_spare(const SpareMapping& spare);
    // One that no pin needs any more, and that the program should now unmap.
    std::optional<SpareMapping> take_idle_spare();

private:
    pid_t pid_;
    std::optional<std::uint32_t> changes_;
    std::multimap<SharedObject, MapsLine> by_object_;
    std::vector<std::shared_ptr<const SpareMapping>> spares_;
};

}  // namespace hcasim::host
