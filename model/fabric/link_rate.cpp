#include "model/fabric/link_rate.h"

#include <array>
#include <stdexcept>
#include <string_view>

namespace hcasim::model {

namespace {

struct LinkChoice {
    std::string_view name;
    double factor;
    std::uint8_t code;
};

// Data bits a second on one lane.
constexpr std::array<LinkChoice, 7> link_speeds{{
    {"sdr", 2.5e9 * 8 / 10, 1},
    {"ddr", 5e9 * 8 / 10, 2},
    {"qdr", 10e9 * 8 / 10, 4},
    {"fdr10", 10.3125e9 * 64 / 66, 8},
    {"fdr", 14.0625e9 * 64 / 66, 16},
    {"edr", 25.78125e9 * 64 / 66, 32},
    {"hdr", 50e9, 64},
}};

constexpr std::array<LinkChoice, 4> link_widths{{{"1x", 1, 1}, {"4x", 4, 2}, {"8x", 8, 4}, {"12x", 12, 8}}};

template <typename Choices>
LinkChoice find_link_choice(const Choices& choices, const std::string& name) {
    for (const LinkChoice& choice : choices) {
        if (choice.name == name) {
            return choice;
        }
    }
    throw std::invalid_argument("'" + name + "' is not a link rate or width");
}

}  // namespace

LinkRate link_rate(const config::LinkParameters& link) {
    const LinkChoice speed = find_link_choice(link_speeds, link.rate);
    const LinkChoice width = find_link_choice(link_widths, link.width);
    return {speed.factor * width.factor / 8, speed.code, width.code};
}

}  // namespace hcasim::model
