#pragma once

#include <algorithm>
#include <array>
#include <atomic>

#include "host/preload/process.h"

namespace hcasim::preload {

// Replaces a function pointer by one that calls `wrapper(original, arguments...)`. We have no heap to keep an
// original for each object, but the providers of a process have few, and each gets an entry of its own.
template <auto wrapper>
class Wrapping;

template <typename Result, typename... Arguments, Result (*wrapper)(Result (*)(Arguments...), Arguments...)>
class Wrapping<wrapper> {
public:
    using Function = Result (*)(Arguments...);

    static void apply(Function& pointer) {
        constexpr std::array<Function, 4> entries{enter<0>, enter<1>, enter<2>, enter<3>};
        if (pointer == nullptr || std::find(entries.begin(), entries.end(), pointer) != entries.end()) {
            return;
        }
        for (std::size_t index = 0; index < entries.size(); ++index) {
            Function known = nullptr;
            if (originals_[index].compare_exchange_strong(known, pointer) || known == pointer) {
                pointer = entries[index];
                return;
            }
        }
        die("a process uses too many providers");
    }

private:
    template <std::size_t index>
    static Result enter(Arguments... arguments) {
        return wrapper(originals_[index].load(std::memory_order_relaxed), arguments...);
    }

    static inline std::array<std::atomic<Function>, 4> originals_{};
};

}  // namespace hcasim::preload
