#include "host/kernel/cm/message.h"

#include <gtest/gtest.h>

#include <random>

namespace hcasim::host::cm {
namespace {

TEST(CmMessage, PutsARequestsFieldsWhereTheSpecificationHasThem) {
    Message request;
    request.port_space = 0x0106;
    request.destination = {AF_INET, ib::ipv4_mapped_gid(0x7f010203), 0x1c06};
    request.source.family = AF_INET;
    request.qpn = 0xabcdef;
    request.mtu = 5;
    request.rnr_retry_count = 7;
    request.private_data = {42};
    const Datagram datagram = encode(request);
    const auto bytes = [&](std::size_t first, std::size_t count) {
        return std::vector<int>(datagram.begin() + first, datagram.begin() + first + count);
    };
    EXPECT_EQ(bytes(0, 4), (std::vector{1, 7, 2, 3}));
    EXPECT_EQ(bytes(16, 2), (std::vector{0, 0x10}));
    EXPECT_EQ(bytes(32, 8), (std::vector{0, 0, 0, 0, 1, 6, 0x1c, 6}));
    EXPECT_EQ(bytes(56, 3), (std::vector{0xab, 0xcd, 0xef}));
    EXPECT_EQ(bytes(72, 3), (std::vector{0xff, 0xff, 0x57}));
    EXPECT_EQ(bytes(164, 2), (std::vector{0, 0x40}));
    EXPECT_EQ(bytes(194, 7), (std::vector{0, 0, 0x7f, 1, 2, 3, 42}));
}

// Two fields that overlapped would spoil each other on the way back.
TEST(CmMessage, SurvivesDecodingAndEncodingAgain) {
    std::mt19937 random(1);
    for (int round = 0; round < 200; ++round) {
        Message blank;
        blank.kind = static_cast<MessageKind>(static_cast<int>(MessageKind::request) + round % 9);
        Datagram noise = encode(blank);
        std::generate(noise.begin() + 24, noise.end(), std::ref(random));
        const Message message = decode(noise).value_or(Message{});
        ASSERT_EQ(message.kind, blank.kind);
        const Datagram once = encode(message);
        const Message again = decode(once).value_or(Message{});
        EXPECT_EQ(encode(again), once);
        EXPECT_EQ(
            std::tie(again.qpn, again.psn, again.reason, again.retry_count, again.private_data),
            std::tie(message.qpn, message.psn, message.reason, message.retry_count, message.private_data));
    }
}

TEST(CmMessage, IgnoresOtherDatagrams) {
    Datagram datagram = encode({});
    datagram[17] = 0x19;
    EXPECT_FALSE(decode(datagram));
    EXPECT_FALSE(decode(Datagram{}));
}

}  // namespace
}  // namespace hcasim::host::cm
