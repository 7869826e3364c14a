// Notices the host's stores to words of a memory that cannot announce them. Host software runs only between
// the model's events, so looking whenever it has run is exact, and needs no event.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "hcasim/host_memory.h"

namespace hcasim::model {

class WatchedWords {
public:
    // Calls `wake` once, when the word has changed or is released.
    void watch(HostMemory& memory, BusAddress address, std::function<void()> wake);
    void release(const HostMemory& memory, BusAddress address);

    void notice_stores() {
        if (!words_.empty()) {
            wake_if([](const Word& word) { return word.read() != word.value; });
        }
    }

private:
    struct Word {
        HostMemory* memory;
        BusAddress address;
        std::function<void()> wake;
        std::optional<std::uint32_t> value = read();

        std::optional<std::uint32_t> read() const;
    };

    void wake_if(const std::function<bool(const Word&)>& is_due);

    std::vector<Word> words_;
};

}  // namespace hcasim::model
