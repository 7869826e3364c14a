#include "host/kernel/uverbs/context.h"

namespace hcasim::host {

void HandleTable::refuse_handle(std::uint32_t handle, const char* field) const {
    const VerbsObject* other = find_any(handle);
    refuse(other == nullptr ? ENOENT : EINVAL,
           "{} has been destroyed, or belongs to another context: here its handle {} names {}", field, handle,
           other == nullptr ? "nothing" : other->name());
}

void HandleTable::refuse_busy(const VerbsObject& object) const {
    constexpr std::size_t most_named = 3;
    std::string users;
    std::size_t count = 0;
    for (const auto& user : objects_) {
        if (user && user->uses(&object) && ++count <= most_named) {
            users += (count > 1 ? ", " : "") + user->name();
        }
    }
    refuse(EBUSY, "{} is still used by {}{}", object.name(), users,
           count > most_named ? fmt::format(" and {} more", count - most_named) : "");
}

Context::~Context() {
    for (const auto& channel : channels) {
        if (const auto file = channel.lock()) {
            file->hang_up();
        }
    }
}

}  // namespace hcasim::host
