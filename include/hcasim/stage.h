// The stages that a request passes through. Each is declared once, in stages.def.
#pragma once

#include <string_view>

namespace hcasim {

// A probe holds only the name, since a trace from a later release may have stages that this one lacks.
struct Stage {
    const char* name = "";
    const char* meaning = "";

    constexpr operator const char*() const { return name; }
    constexpr operator std::string_view() const { return name; }

    friend constexpr bool operator==(std::string_view text, const Stage& stage) { return text == stage.name; }
    friend constexpr bool operator!=(std::string_view text, const Stage& stage) { return text != stage.name; }
    // Without these, a probe's stage would be compared by its address.
    friend constexpr bool operator==(const char* text, const Stage& stage) {
        return std::string_view(text) == stage;
    }
    friend constexpr bool operator!=(const char* text, const Stage& stage) {
        return std::string_view(text) != stage;
    }
};

namespace stage {
#define HCASIM_STAGE(constant, name, meaning) inline constexpr Stage constant{name, meaning};
#include "hcasim/stages.def"
#undef HCASIM_STAGE

inline constexpr Stage all[] = {
#define HCASIM_STAGE(constant, name, meaning) constant,
#include "hcasim/stages.def"
#undef HCASIM_STAGE
};

constexpr bool is_drop(std::string_view name) {
    return name.substr(0, 5) == "drop_";
}
}  // namespace stage

}  // namespace hcasim
