#include "host/memory/bus_memory.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <cstring>
#include <random>

#include "hcasim/mlx4/doorbell.h"
#include "host/memory/future_stores.h"
#include "test/host/memory/own_memory.h"

namespace hcasim::host {
namespace {

using namespace std::chrono_literals;
using test::Pages;

class BusMemoryTest : public testing::Test {
protected:
    Pin pin(UserAddress address, std::size_t size, PostFilter* filter = nullptr) {
        return memory.pin(space, address, size, MemoryUse::payload, filter);
    }
    int byte_at(model::BusAddress address) {
        std::uint8_t byte = 0;
        return memory.read(address, &byte, 1) ? byte : -1;
    }
    bool put(model::BusAddress address, std::uint8_t byte) { return memory.write(address, &byte, 1); }
    void unmap(const Pages& mapping, std::size_t offset, std::size_t size) {
        memory.pages().detach(*space, {mapping.address() + offset, mapping.address() + offset + size});
        mapping.replace(offset, size);
    }

    Time now{};
    int writes_seen = 0;
    std::shared_ptr<AddressSpace> space = test::own_address_space();
    BusMemory memory{[this] { return now; }, [this](const DmaWrite&) { ++writes_seen; }};
    Pages pages{16 * page_bytes};
};

TEST_F(BusMemoryTest, ReachesThePinnedBytesAndNoOthers) {
    const Pin pinned = pin(pages.address() + 100, 50);
    EXPECT_EQ(pinned.address() % page_bytes, 100U);
    EXPECT_TRUE(put(pinned.address() + 49, 7));
    EXPECT_EQ(pages.data()[149], 7);
    EXPECT_FALSE(put(pinned.address() + 50, 7));
    EXPECT_FALSE(put(pinned.address() - 1, 7));
    EXPECT_FALSE(put(0, 7));
    EXPECT_EQ(writes_seen, 1);
}

TEST_F(BusMemoryTest, ALateWriteToAReleasedPinReachesNoNewOne) {
    const model::BusAddress stale = pin(pages.address(), 8).address();
    const Pin fresh = pin(pages.address(), 8);
    EXPECT_FALSE(put(stale, 1));
    EXPECT_EQ(memory.pin_count(), 1U);
}

TEST_F(BusMemoryTest, FailsOnceTheProgramHasEnded) {
    const Pin pinned = pin(pages.address(), 8);
    space->end();
    EXPECT_FALSE(put(pinned.address(), 1));
    EXPECT_EQ(byte_at(pinned.address()), -1);
}

TEST_F(BusMemoryTest, UnmappedPagesLiveOnOutOfTheProgramsSight) {
    pages.data()[5] = 42;
    const Pin first = pin(pages.address(), 100);
    const Pin second = pin(pages.address(), 2 * page_bytes);
    unmap(pages, 0, page_bytes);

    EXPECT_EQ(byte_at(first.address() + 5), 42);
    EXPECT_TRUE(put(first.address() + 6, 43));
    EXPECT_EQ(byte_at(second.address() + 6), 43);
    EXPECT_EQ(pages.data()[6], 0);
    EXPECT_EQ(writes_seen, 0);
    EXPECT_EQ(byte_at(pin(pages.address(), 100).address() + 5), 0);
}

TEST_F(BusMemoryTest, AgreesWithAPlainCopyThroughRandomUnmapping) {
    constexpr std::size_t size = 16 * page_bytes;
    std::mt19937 random(4);
    const Pin pinned = pin(pages.address(), size);
    std::vector<std::uint8_t> on_bus(size);
    std::vector<std::uint8_t> in_program(size);
    std::vector<bool> gone(16);
    for (int round = 1; round <= 200; ++round) {
        if (round % 20 == 0) {
            const std::size_t first = random() % 14;
            const std::size_t count = 1 + random() % 3;
            unmap(pages, first * page_bytes, count * page_bytes);
            std::fill_n(&in_program[first * page_bytes], count * page_bytes, 0);
            std::fill_n(gone.begin() + first, count, true);
        }
        const std::size_t offset = random() % size;
        const std::vector<std::uint8_t> bytes(random() % (size - offset), round);
        ASSERT_TRUE(memory.write(pinned.address() + offset, bytes.data(), bytes.size()));
        for (std::size_t at = offset; at < offset + bytes.size(); ++at) {
            on_bus[at] = round;
            in_program[at] = gone[at / page_bytes] ? 0 : round;
        }
        std::vector<std::uint8_t> seen(size);
        ASSERT_TRUE(memory.read(pinned.address(), seen.data(), size));
        ASSERT_EQ(std::memcmp(seen.data(), on_bus.data(), size), 0);
        ASSERT_EQ(std::memcmp(pages.data(), in_program.data(), size), 0);
    }
}

TEST_F(BusMemoryTest, FollowsPagesThroughRandomMoves) {
    constexpr std::size_t count = 8;
    std::mt19937 random(5);
    const Pin pinned = pin(pages.address() + 1, count * page_bytes - 2);
    // Which page of the pin each page of the mapping is, if any.
    std::vector<std::optional<std::size_t>> names{0, 1, 2, 3, 4, 5, 6, 7};
    names.resize(2 * count);
    for (int round = 1; round <= 100; ++round) {
        const std::size_t from = random() % names.size();
        const std::size_t to = random() % names.size();
        if (!names[from] || names[to]) {
            continue;
        }
        const UserAddress source = pages.address() + from * page_bytes;
        const PageTracker::Span range{source, source + page_bytes};
        const model::BusAddress probe = pinned.address() + *names[from] * page_bytes;
        const PageTracker::Receipt receipt = memory.pages().detach(*space, range);
        ASSERT_NE(mremap(pages.data() + from * page_bytes, page_bytes, page_bytes,
                         MREMAP_MAYMOVE | MREMAP_FIXED, pages.data() + to * page_bytes),
                  MAP_FAILED);
        pages.replace(from * page_bytes, page_bytes);
        // On the real clock, DMA can come in the middle of the call.
        ASSERT_TRUE(put(probe + 1, round));
        memory.pages().reattach(*space, receipt, range, pages.address() + to * page_bytes);
        std::swap(names[from], names[to]);
        ASSERT_EQ(pages.data()[to * page_bytes + 2], round);

        const std::vector<std::uint8_t> bytes(count * page_bytes - 2, round + 100);
        ASSERT_TRUE(memory.write(pinned.address(), bytes.data(), bytes.size()));
        for (std::size_t index = 0; index < names.size(); ++index) {
            ASSERT_EQ(pages.data()[index * page_bytes + 1], names[index] ? round + 100 : 0);
        }
    }
}

TEST_F(BusMemoryTest, SharedPagesWithoutASpareAreFoundInAnotherMapping) {
    int misses = 0;
    memory.on_missed_dma = [&](const MissedDma&) { ++misses; };
    memory.pages().for_each_space = [&](const std::function<void(AddressSpace&)>& visit) {
        space->shared.reread();
        visit(*space);
    };
    ASSERT_EQ(
        mmap(pages.data(), page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
        pages.data());
    auto* second = static_cast<std::uint8_t*>(mremap(pages.data(), 0, page_bytes, MREMAP_MAYMOVE));
    ASSERT_TRUE(space->is_mapped(pages.address(), page_bytes, true));
    const Pin pinned = pin(pages.address(), page_bytes);
    const PageTracker::Span range{pages.address(), pages.address() + page_bytes};
    ASSERT_EQ(memory.pages().find_need_of_spare(*space, range), range);
    memory.pages().note_spare(*space, range, 0);
    pages.replace(0, page_bytes);

    EXPECT_TRUE(put(pinned.address(), 7));
    EXPECT_EQ(*second, 7);
    munmap(second, page_bytes);
    EXPECT_FALSE(put(pinned.address(), 8));
    EXPECT_EQ(misses, 1);
    EXPECT_EQ(*pages.data(), 0);
}

TEST_F(BusMemoryTest, AHugeOrphanTakesRoomOnlyForWhatItHolds) {
    constexpr std::size_t size = 4ULL << 30;
    const Pages huge(size);
    huge.data()[size - 1] = 9;
    const Pin pinned = pin(huge.address(), size);
    unmap(huge, 0, size);
    EXPECT_EQ(byte_at(pinned.address() + size - 1), 9);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    EXPECT_LT(usage.ru_maxrss, 1 << 20) << "KiB";
}

TEST_F(BusMemoryTest, AFutureSendKeepsItsOldOwnerBit) {
    constexpr std::uint32_t slots = 4;
    OwnerBitFilter sends(slots, 64);
    const Pin ring = pin(pages.address(), slots * 64, &sends);
    for (std::uint32_t index = 0; index < 3 * slots; ++index) {
        const std::size_t offset = index % slots * 64;
        const std::uint8_t valid = mlx4::owner_bit(index, slots) ? 0x80 : 0;
        pages.data()[offset] = valid;
        EXPECT_EQ(sends.post(now + 10ns, now), index);
        now += 9ns;
        EXPECT_EQ(byte_at(ring.address() + offset), valid ^ 0x80);
        now += 1ns;
        EXPECT_EQ(byte_at(ring.address() + offset), valid);
    }
}

TEST_F(BusMemoryTest, ARecordCountsNoFutureReceiveAndNeverGoesBack) {
    ReceiveRecordFilter receives(16);
    const Pin pinned = pin(pages.address(), 4, &receives);
    const auto count_seen = [&] {
        mlx4::ReceiveRecord record{};
        memory.read(pinned.address(), &record, sizeof record);
        return record.posted();
    };
    pages.data()[3] = 2;
    receives.post(10ns, now);
    receives.post(20ns, now);
    EXPECT_EQ(count_seen(), 0);
    now = 10ns;
    EXPECT_EQ(count_seen(), 1);
    now = 20ns;
    pages.data()[3] = 3;
    EXPECT_EQ(count_seen(), 3);
    receives.post(30ns, now);
    EXPECT_EQ(count_seen(), 3);
}

TEST(AddressSpace, KnowsOfHolesAndProtection) {
    const auto space = test::own_address_space();
    const Pages pages(4 * page_bytes);
    mprotect(pages.data(), page_bytes, PROT_READ);
    munmap(pages.data() + 2 * page_bytes, page_bytes);
    EXPECT_TRUE(space->is_mapped(pages.address(), 2 * page_bytes, false));
    EXPECT_FALSE(space->is_mapped(pages.address(), 2 * page_bytes, true));
    EXPECT_FALSE(space->is_mapped(pages.address(), 4 * page_bytes, false));
    EXPECT_FALSE(space->is_mapped(0, 1, false));
}

TEST(AddressSpace, FallsBackOnTheMemoryFile) {
    constexpr pid_t no_process = INT32_MAX;
    AddressSpace space(no_process, UniqueFd(open("/proc/self/mem", O_RDWR | O_CLOEXEC)));
    space.runs_concurrently = true;
    const Pages pages(page_bytes);
    EXPECT_TRUE(space.write(pages.address(), "abc", 3));
    EXPECT_STREQ(reinterpret_cast<const char*>(pages.data()), "abc");
    EXPECT_TRUE(space.is_mapped(pages.address(), page_bytes, true));
}

}  // namespace
}  // namespace hcasim::host
