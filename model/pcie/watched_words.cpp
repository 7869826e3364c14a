#include "model/pcie/watched_words.h"

#include <utility>

namespace hcasim::model {

std::optional<std::uint32_t> WatchedWords::Word::read() const {
    std::uint32_t word = 0;
    return memory->read(address, &word, sizeof word) ? std::optional(word) : std::nullopt;
}

void WatchedWords::watch(HostMemory& memory, BusAddress address, std::function<void()> wake) {
    words_.push_back({&memory, address, std::move(wake)});
}

void WatchedWords::release(const HostMemory& memory, BusAddress address) {
    wake_if([&](const Word& word) { return word.memory == &memory && word.address == address; });
}

// Whoever is woken may watch again at once.
void WatchedWords::wake_if(const std::function<bool(const Word&)>& is_due) {
    for (Word& word : std::exchange(words_, {})) {
        if (is_due(word)) {
            word.wake();
        } else {
            words_.push_back(std::move(word));
        }
    }
}

}  // namespace hcasim::model
