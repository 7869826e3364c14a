#include "model/config/units.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "test/model/config/refusal.h"

namespace hcasim::config {
namespace {

using testing::HasSubstr;

TEST(Units, EverySpellingOfADurationIsTheSame) {
    for (const char* text : {"1500ns", "1.5us", "1.5 \u00b5s", "1.5\u03bcs", "1.5\u00a0usec", " 1.5US ",
                             "1.5e-6s", "0.0015 ms", "1500000ps", "1.5 microseconds"}) {
        EXPECT_EQ(parse_duration(text).count(), 1'500'000) << text;
    }
    EXPECT_EQ(parse_duration("2min"), std::chrono::minutes(2));
    EXPECT_EQ(parse_duration("0").count(), 0);
}

TEST(Units, DurationsKeepEveryPicosecond) {
    std::mt19937_64 random(1);
    for (int i = 0; i < 1000; ++i) {
        const auto ps = static_cast<std::int64_t>(random() % 1'000'000'000'000);
        const std::string text =
            std::to_string(ps / 1000) + "." + std::to_string(1000 + ps % 1000).substr(1) + "ns";
        ASSERT_EQ(parse_duration(text).count(), ps) << text;
    }
}

TEST(Units, BitsAreNotBytes) {
    for (const char* text :
         {"5GB/s", "5 GB/sec", "5GBps", "5000 MByte/s", "40Gb/s", "40 Gbps", "40 GBit/s"}) {
        EXPECT_EQ(parse_bandwidth(text), 5e9) << text;
    }
    EXPECT_EQ(parse_bandwidth("1MiB/s"), 1048576);
}

TEST(Units, SizesAreBinary) {
    for (const char* text : {"4096B", "4096 bytes", "4KiB", "4 KB", "4k"}) {
        EXPECT_EQ(parse_bytes(text), 4096) << text;
    }
}

TEST(Units, ReadsTheOtherKinds) {
    EXPECT_EQ(parse_frequency("2.4 GHz"), parse_frequency("2400mhz"));
    EXPECT_EQ(parse_cycles("12.5 cycles"), 12.5);
    EXPECT_EQ(parse_count("0x02c9"), 713);
    EXPECT_DOUBLE_EQ(parse_ratio("95%"), parse_ratio("0.95"));
    EXPECT_TRUE(parse_flag("On"));
    EXPECT_FALSE(parse_flag("false"));
}

TEST(Units, NamesTheCauseOfARefusal) {
    EXPECT_THAT(refusal([] { parse_duration("250"); }), HasSubstr("has no unit"));
    EXPECT_THAT(refusal([] { parse_duration("250MHz"); }), HasSubstr("unknown unit 'MHz'"));
    EXPECT_THAT(refusal([] { parse_duration("1,5us"); }), HasSubstr("decimal point"));
    EXPECT_THAT(refusal([] { parse_duration("1e30s"); }), HasSubstr("too large"));
    EXPECT_THAT(refusal([] { parse_duration(""); }), HasSubstr("not a number"));
    EXPECT_THAT(refusal([] { parse_ratio("nan"); }), HasSubstr("not a number"));
    EXPECT_THAT(refusal([] { parse_bytes("1.5B"); }), HasSubstr("whole number of bytes"));
    EXPECT_THAT(refusal([] { parse_count("2.5"); }), HasSubstr("whole number"));
    EXPECT_THAT(refusal([] { parse_count("99999999999999999999"); }), HasSubstr("too large"));
    EXPECT_THAT(refusal([] { parse_flag("flase"); }), HasSubstr("did you mean 'false'"));
}

}  // namespace
}  // namespace hcasim::config
