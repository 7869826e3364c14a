#include "host/memory/dma_batch.h"

#include <gtest/gtest.h>

#include <random>

#include "test/host/memory/own_memory.h"

namespace hcasim::host {
namespace {

class DmaBatches : public testing::Test {
protected:
    OpenBatches open;
    std::array<DmaBatch, 2> batches{DmaBatch(open), DmaBatch(open)};
    std::shared_ptr<AddressSpace> space = test::own_address_space();
    std::mt19937 random{1};
};

TEST_F(DmaBatches, ANodeSeesItsMemoryAsIfNothingWereBatched) {
    constexpr std::size_t size = 8 * page_bytes;
    const std::array<test::Pages, 2> memories{test::Pages(size), test::Pages(size)};
    std::vector<std::vector<std::uint8_t>> expected(2, std::vector<std::uint8_t>(size));
    for (int step = 0; step < 20'000; ++step) {
        const auto node = static_cast<int>(random() % 2);
        std::vector<std::uint8_t> bytes(1 + random() % 600, static_cast<std::uint8_t>(random()));
        const std::size_t offset = random() % (size - bytes.size());
        const UserAddress start = memories[node].address();
        std::uint8_t* const model = expected[node].data();
        if (const auto choice = random() % 20; choice == 0) {
            open.settle(node);
            ASSERT_TRUE(std::equal(model, model + size, memories[node].data()));
            std::copy(bytes.begin(), bytes.end(), memories[node].data() + offset);
            std::copy(bytes.begin(), bytes.end(), model + offset);
        } else if (choice < 8) {
            batches[node].write(space, start + offset, bytes.data(), bytes.size(), choice % 2 == 0);
            std::copy(bytes.begin(), bytes.end(), model + offset);
        } else {
            ASSERT_TRUE(batches[node].read(space, start + offset, bytes.data(), bytes.size(), start + size,
                                           choice % 2 == 0));
            ASSERT_TRUE(std::equal(bytes.begin(), bytes.end(), model + offset));
        }
    }
    open.settle();
}

TEST_F(DmaBatches, OnlySharedMemoryIsSettledForAnotherNodesTurn) {
    for (const int sharing : {MAP_PRIVATE, MAP_SHARED}) {
        auto* page = static_cast<char*>(
            mmap(nullptr, page_bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0));
        ASSERT_TRUE(space->is_mapped(test::user_address(page), page_bytes, true));
        batches[0].write(space, test::user_address(page), "x", 1, true);
        open.settle(1);
        EXPECT_EQ(*page == 'x', sharing == MAP_SHARED);
        open.settle(0);
        EXPECT_EQ(*page, 'x');
        munmap(page, page_bytes);
    }
}

}  // namespace
}  // namespace hcasim::host
