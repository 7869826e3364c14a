// The structs must put each field where the adapter has it.
#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <random>

#include "hcasim/mlx4/cqe.h"
#include "hcasim/mlx4/doorbell.h"
#include "hcasim/mlx4/eqe.h"
#include "hcasim/mlx4/wqe.h"

namespace hcasim::mlx4 {
namespace {

template <typename Struct>
using BytesOf = std::array<std::uint8_t, sizeof(Struct)>;

template <typename Struct>
Struct from_bytes(const BytesOf<Struct>& bytes) {
    Struct value{};
    std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
    return value;
}

template <typename Struct>
BytesOf<Struct> to_bytes(const Struct& value) {
    BytesOf<Struct> bytes{};
    std::memcpy(bytes.data(), &value, sizeof value);
    return bytes;
}

TEST(BigEndian, StoresTheMostSignificantByteFirst) {
    EXPECT_EQ(to_bytes(Be16(0x0102)), (BytesOf<Be16>{1, 2}));
    EXPECT_EQ(to_bytes(Be32(0x01020304)), (BytesOf<Be32>{1, 2, 3, 4}));
    EXPECT_EQ(to_bytes(Be64(0x0102030405060708)), (BytesOf<Be64>{1, 2, 3, 4, 5, 6, 7, 8}));
    EXPECT_EQ(Be32::from_raw(0x01020304).raw(), 0x01020304U);
}

// The first 16 bytes of libmlx4's WQE 65 on QP 0x48: a signalled inline SEND, by BlueFlame.
TEST(ControlSegment, DecodesABlueFlamePost) {
    const auto control = from_bytes<ControlSegment>({0x80, 0, 0x41, 0x0a, 0, 0, 0x48, 0x02, 0, 0, 0, 0x0c});
    EXPECT_TRUE(control.owner());
    EXPECT_EQ(control.counter(), 65);
    EXPECT_EQ(control.opcode(), Opcode::send);
    EXPECT_EQ(control.qpn(), 0x48U);
    EXPECT_EQ(control.bytes(), 32U);
    EXPECT_TRUE(control.signalled());
    EXPECT_FALSE(control.fenced() || control.solicited());
}

TEST(Layout, FieldsLieAtTheirOffsets) {
    EXPECT_EQ(offsetof(AddressVector, dlid), 6U);
    EXPECT_EQ(offsetof(AddressVector, gid_index), 9U);
    EXPECT_EQ(offsetof(AddressVector, dgid), 16U);
    EXPECT_EQ(offsetof(DatagramSegment, qkey), 36U);
    EXPECT_EQ(offsetof(BindSegment, address), 16U);
    EXPECT_EQ(offsetof(LocalInvalidateSegment, key), 8U);
    EXPECT_EQ(offsetof(FastRegisterSegment, log_page_size), 36U);
    EXPECT_EQ(offsetof(SrqLinkSegment, next_slot), 2U);
    EXPECT_EQ(offsetof(Cqe, source_lid), 14U);
    EXPECT_EQ(offsetof(Cqe, byte_count), 20U);
    EXPECT_EQ(offsetof(Cqe, wqe_index), 24U);
    EXPECT_EQ(offsetof(Cqe, syndrome), 27U);
    EXPECT_EQ(offsetof(Cqe, owner_opcode), 31U);
    EXPECT_EQ(offsetof(Eqe, queue_number), 4U);
    EXPECT_EQ(offsetof(Eqe, port_syndrome), 12U);
    EXPECT_EQ(offsetof(Eqe, ownership), 31U);
}

TEST(Doorbell, HasTheBytesThatDriversWrite) {
    EXPECT_EQ(to_bytes(SendDoorbell::of(0x48)), (BytesOf<SendDoorbell>{0, 0, 0x48, 0}));
    EXPECT_EQ(to_bytes(CqDoorbell::of(0x81, 1, ArmCommand::any, 0x1000005)),
              (BytesOf<CqDoorbell>{0x12, 0, 0, 0x81, 0, 0, 0, 5}));
    EXPECT_EQ(to_bytes(EqDoorbell::of(7, true)), (BytesOf<EqDoorbell>{0x80, 0, 0, 7}));
    EXPECT_EQ(EqDoorbell::offset_of(6), 0x1810U);
}

TEST(Doorbell, DecodesWhatWasEncoded) {
    std::mt19937 random(1);
    for (int round = 0; round < 10000; ++round) {
        const std::uint32_t number = random() & mask_24_bits;
        const std::uint32_t index = random();
        const std::uint32_t sequence = random();
        const ArmCommand command = random() % 2 != 0 ? ArmCommand::any : ArmCommand::solicited;
        const auto arm = CqDoorbell::of(number, sequence, command, index);
        ASSERT_EQ(std::tuple(arm.cqn(), arm.sequence(), arm.command(), arm.consumer_index()),
                  std::tuple(number, sequence % 4, command, index & mask_24_bits));
        ASSERT_EQ(SendDoorbell::of(number).qpn(), number);
        ASSERT_FALSE(EqDoorbell::of(index, false).arms());
        ASSERT_EQ(ReceiveRecord::of(index).posted(), index % 65536);
    }
}

TEST(Ring, TheOwnerBitFlipsWithEachLap) {
    std::mt19937 random(2);
    for (int round = 0; round < 10000; ++round) {
        const std::uint32_t slots = 1U << random() % 23;
        const std::uint32_t index = random();
        ASSERT_EQ(owner_bit(index, slots), index / slots % 2 == 1);
    }
}

}  // namespace
}  // namespace hcasim::mlx4
