// For advice that a program would otherwise get at every call.
#pragma once

#include <atomic>
#include <string_view>

#include "host/preload/process.h"

namespace hcasim::preload {

inline void say_once(std::atomic<bool>& is_said, std::string_view text) {
    if (!is_said.exchange(true)) {
        raw(SYS_write, 2, text.data(), text.size());
    }
}

}  // namespace hcasim::preload
