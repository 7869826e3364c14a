#include "tools/trace/json_text.h"

#include <gtest/gtest.h>

#include <random>

namespace hcasim::trace {
namespace {

TEST(JsonText, WritesIntegersAsTheLibraryDoes) {
    std::vector<std::int64_t> values = {INT64_MIN, INT64_MAX};
    for (std::int64_t power = 1; power <= INT64_MAX / 10; power *= 10) {
        values.insert(values.end(), {power - 1, power, -power, 10 * power});
    }
    for (std::int64_t four_digits = 0; four_digits < 10'000; ++four_digits) {
        values.push_back(four_digits * 10'001);
    }
    std::mt19937_64 random(1);
    for (int trial = 0; trial < 20'000; ++trial) {
        values.push_back(static_cast<std::int64_t>(random()) >> trial % 64);
    }
    for (const std::int64_t value : values) {
        ASSERT_EQ(JsonText().integer(value).view(), std::to_string(value));
    }
}

TEST(JsonText, WritesThousandthsWithThreeDecimals) {
    JsonText text;
    text.thousandths(0).raw(" ").thousandths(-7).raw(" ").thousandths(1500).raw(" ").thousandths(
        123456789012);
    EXPECT_EQ(text.view(), "0.000 -0.007 1.500 123456789.012");
}

}  // namespace
}  // namespace hcasim::trace
