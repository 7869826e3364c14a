#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "test/host/fuzz/fuzz.h"

// The SystemC library needs one in order to link.
extern "C" int sc_main(int /*argc*/, char** /*argv*/) {
    std::abort();
}

namespace hcasim::fuzz {

void check(bool holds, const char* text) {
    if (!holds) {
        std::fprintf(stderr, "fuzz: failed: %s\n", text);
        std::abort();
    }
}

void spoil(Dice& dice, std::uint8_t* bytes, std::size_t size) {
    constexpr std::array<std::uint32_t, 10> edges = {0,      1,        7,          64,         4096,
                                                     0xffff, 0xffffff, 0x7fffffff, 0x80000000, 0xffffffff};
    for (std::uint64_t left = size == 0 ? 0 : 1 + dice.below(1 + dice.below(8)); left > 0; --left) {
        const std::size_t place = dice.below(size);
        const std::uint32_t edge = edges[dice.below(edges.size())] - (dice.chance(0.2) ? 1 : 0);
        const std::uint32_t word = dice.chance(0.5) ? edge : __builtin_bswap32(edge);
        if (const std::uint64_t way = dice.below(3); way == 0) {
            bytes[place] ^= 1U << dice.below(8);
        } else if (way == 1) {
            bytes[place] = static_cast<std::uint8_t>(dice.roll());
        } else {
            std::memcpy(bytes + place / 4 * 4, &word, std::min(sizeof word, size - place / 4 * 4));
        }
    }
}

}  // namespace hcasim::fuzz

int main(int count, char** words) {
    namespace fuzz = hcasim::fuzz;
    const std::map<std::string, void (*)(hcasim::Dice&, fuzz::Outcomes&)> targets = {
        {"wqe", fuzz::fuzz_wqe},
        {"mlx5-wqe", fuzz::fuzz_mlx5_wqe},
        {"packet", fuzz::fuzz_packet},
        {"command", fuzz::fuzz_commands}};
    if (count != 4 || targets.count(words[1]) == 0) {
        std::fputs("usage: fuzz wqe|mlx5-wqe|packet|command SEED ROUNDS\n", stderr);
        return 2;
    }
    hcasim::Dice dice(hcasim::Dice(std::strtoull(words[2], nullptr, 0)).roll());
    fuzz::Outcomes outcomes;
    for (auto rounds = std::strtoull(words[3], nullptr, 0); rounds > 0; --rounds) {
        targets.at(words[1])(dice, outcomes);
    }
    bool reached_all = true;
    for (const auto& [name, times] : outcomes) {
        std::printf("%s %llu\n", name.c_str(), static_cast<unsigned long long>(times));
        reached_all = reached_all && times > 0;
    }
    return reached_all ? 0 : 1;
}
