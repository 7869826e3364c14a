#include "host/kernel/cm/acknowledgements.h"

#include <algorithm>

namespace hcasim::host::cm {
namespace {

// Each of librdmacm's records has its condition variable within this many bytes of its start.
constexpr std::uint64_t id_record_bytes = 640;
constexpr std::uint64_t membership_record_bytes = 96;

// The second word of a membership points to its id, and that of an id to its channel, which starts with its
// descriptor. Once a record has been freed, that chain is broken.
bool is_in_use(const Acknowledgements::Debt& debt, AddressSpace& memory, int descriptor) {
    const auto second_word = [&](UserAddress record) {
        UserAddress word = 0;
        return memory.read(record + sizeof word, &word, sizeof word) ? word : 0;
    };
    int found = -1;
    return (debt.object == debt.id || second_word(debt.object) == debt.id) &&
           memory.read(second_word(debt.id), &found, sizeof found) && found == descriptor;
}

}  // namespace

void Acknowledgements::expect(const Debt& debt) {
    constexpr std::size_t most_kept = 256;
    if (debt.events_read > 0) {
        latest_.push_front(debt);
        latest_.resize(std::min(latest_.size(), most_kept));
    }
}

const Acknowledgements::Debt* Acknowledgements::awaited_at(AddressSpace& memory, int descriptor,
                                                           UserAddress futex) const {
    const auto found = std::find_if(latest_.begin(), latest_.end(), [&](const Debt& debt) {
        return futex - debt.object < (debt.object == debt.id ? id_record_bytes : membership_record_bytes) &&
               is_in_use(debt, memory, descriptor);
    });
    return found == latest_.end() ? nullptr : &*found;
}

}  // namespace hcasim::host::cm
