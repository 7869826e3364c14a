#include "host/memory/shared_mappings.h"

#include <algorithm>
#include <utility>

namespace hcasim::host {

void SharedMappings::reread() {
    by_object_.clear();
    for_each_mapping(pid_, [&](const MapsLine& mapping) {
        if (mapping.is_shared) {
            by_object_.emplace(mapping.object, mapping);
        }
        return true;
    });
}

void SharedMappings::update(std::uint32_t changes) {
    if (std::exchange(changes_, changes) != changes) {
        reread();
    }
}

const MapsLine* SharedMappings::at(UserAddress address) const {
    const auto found = std::find_if(by_object_.begin(), by_object_.end(), [&](const auto& entry) {
        return entry.second.start <= address && address < entry.second.end;
    });
    return found == by_object_.end() ? nullptr : &found->second;
}

bool SharedMappings::is_spare(UserAddress address) const {
    return std::any_of(spares_.begin(), spares_.end(),
                       [&](const auto& spare) { return spare->start <= address && address < spare->end; });
}

std::shared_ptr<const SpareMapping> SharedMappings::add_spare(const SpareMapping& spare) {
    return spares_.emplace_back(std::make_shared<SpareMapping>(spare));
}

std::optional<SpareMapping> SharedMappings::take_idle_spare() {
    for (auto next = spares_.begin(); next != spares_.end();) {
        if (next->use_count() > 1) {
            ++next;
            continue;
        }
        const SpareMapping spare = **next;
        next = spares_.erase(next);
        // The program may have cleared that part of its address space, and put something else there.
        reread();
        const MapsLine* mapping = at(spare.start);
        if (mapping != nullptr && mapping->object == spare.object && mapping->end >= spare.end) {
            return spare;
        }
    }
    return std::nullopt;
}

}  // namespace hcasim::host
