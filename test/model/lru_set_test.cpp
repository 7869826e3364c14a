#include "model/hca/lru_set.h"

#include <gtest/gtest.h>

#include <string>

namespace hcasim::model::test {
namespace {

double share_missed_in_cycle(std::size_t capacity, std::size_t ways, std::uint64_t keys) {
    LruSet cache(capacity, ways);
    double misses = 0;
    for (std::uint64_t turn = 0; turn < 2 * keys; ++turn) {
        misses += !cache.touch(turn % keys) && turn >= keys ? 1 : 0;
    }
    return misses / static_cast<double>(keys);
}

TEST(LruSetTest, ASetEvictsTheLeastRecentlyUsed) {
    LruSet cache(2);
    std::string hits;
    for (const std::uint64_t key : {1, 2, 1, 3, 1, 2, 3}) {
        hits += cache.touch(key) ? 'h' : 'm';
    }
    EXPECT_EQ(hits, "mmhmhmm");
}

TEST(LruSetTest, OnlyASingleSetFallsOffACliff) {
    EXPECT_EQ(share_missed_in_cycle(512, 512, 512), 0);
    EXPECT_EQ(share_missed_in_cycle(512, 512, 513), 1);
    for (std::uint64_t keys = 64; keys < 1024; ++keys) {
        EXPECT_NEAR(share_missed_in_cycle(512, 16, keys + 1), share_missed_in_cycle(512, 16, keys), 0.07)
            << keys;
    }
    EXPECT_EQ(share_missed_in_cycle(512, 16, 128), 0);
    EXPECT_GT(share_missed_in_cycle(512, 16, 1024), 0.95);
}

TEST(LruSetTest, HoldsExactlyItsCapacityWhateverTheWays) {
    Dice dice(1);
    for (int round = 0; round < 50; ++round) {
        const std::size_t capacity = 1 + dice.below(40);
        LruSet cache(capacity, 1 + dice.below(20));
        constexpr std::uint64_t keys = 1000;
        for (std::uint64_t key = 0; key < keys; ++key) {
            EXPECT_FALSE(cache.touch(key));
        }
        std::size_t held = 0;
        for (std::uint64_t key = 0; key < keys; ++key) {
            held += LruSet(cache).touch(key) ? 1 : 0;
        }
        EXPECT_EQ(held, capacity);
    }
}

}  // namespace
}  // namespace hcasim::model::test
