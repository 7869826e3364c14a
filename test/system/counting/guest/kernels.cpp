// Five kinds of computing that fit in the cache. The argument says how many times each is done.
#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <unordered_map>
#include <vector>

#include "test/system/counting/guest/adapter.h"

using namespace guest;

namespace {

std::vector<std::uint32_t> random_numbers(std::size_t count) {
    std::vector<std::uint32_t> numbers(count);
    std::generate(numbers.begin(), numbers.end(), std::mt19937(1));
    return numbers;
}

template <class Work>
void measure(const std::string& times, Work work) {
    open_adapter_if_any();
    std::uint64_t result = work(0);
    const int count = std::stoi(times);
    const std::int64_t began = now_ns();
    for (int round = 0; round < count; ++round) {
        result += work(round);
    }
    report("took_ns", now_ns() - began);
    report_bits("result", result);
}

}  // namespace

GUEST_CASE(hashing) {
    const auto numbers = random_numbers(16384);
    measure(argument, [&](std::uint64_t hash) {
        const auto* bytes = reinterpret_cast<const std::uint8_t*>(numbers.data());
        for (std::size_t i = 0; i < 4 * numbers.size(); ++i) {
            hash = (hash ^ bytes[i]) * 0x100000001b3;
        }
        return hash;
    });
}

GUEST_CASE(sorting) {
    const auto numbers = random_numbers(2048);
    measure(argument, [&](std::uint32_t round) {
        auto sorted = numbers;
        for (std::uint32_t& number : sorted) {
            number *= 2 * round + 1;
        }
        std::sort(sorted.begin(), sorted.end());
        return sorted[100];
    });
}

GUEST_CASE(hash_table) {
    const auto numbers = random_numbers(2048);
    measure(argument, [&](std::uint32_t round) {
        std::unordered_map<std::uint32_t, int> counts;
        for (const std::uint32_t number : numbers) {
            ++counts[(number + round) % 1500];
        }
        return counts.size() + counts[7];
    });
}

GUEST_CASE(floating_point) {
    constexpr std::size_t size = 40;
    std::vector<double> left(size * size, 1.25);
    std::vector<double> product(size * size);
    measure(argument, [&](int round) {
        left[round % left.size()] += 0.5;
        for (std::size_t cell = 0; cell < size * size; ++cell) {
            double sum = 0;
            for (std::size_t k = 0; k < size; ++k) {
                sum += left[cell / size * size + k] * left[k * size + cell % size];
            }
            product[cell] = sum;
        }
        return static_cast<std::uint64_t>(product[round % product.size()]);
    });
}

GUEST_CASE(copying) {
    auto from = random_numbers(16384);
    std::vector<std::uint32_t> to(from.size());
    measure(argument, [&](std::uint32_t round) {
        for (std::size_t words = 16; words <= from.size(); words *= 2) {
            for (int copy = 0; copy < 16; ++copy) {
                from[copy] += round;
                std::memcpy(to.data(), from.data(), 4 * words);
                asm volatile("" : : : "memory");
            }
        }
        return to[3];
    });
}
