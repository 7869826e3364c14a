// Random numbers that depend on nothing but their seed, whatever the C++ library. The generator is
// SplitMix64.
#pragma once

#include <cstdint>

namespace hcasim {

class Dice {
public:
    explicit constexpr Dice(std::uint64_t seed) : state_(seed) {}

    constexpr std::uint64_t roll() {
        std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
        return bits ^ bits >> 31;
    }
    constexpr std::uint64_t below(std::uint64_t bound) { return roll() % bound; }
    constexpr bool chance(double probability) {
        return static_cast<double>(roll() >> 11) < probability * 0x1p53;
    }

private:
    std::uint64_t state_;
};

}  // namespace hcasim
