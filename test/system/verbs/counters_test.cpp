// The port's counters in sysfs.
#include <fcntl.h>
#include <unistd.h>
#include <string>

#include "test/system/verbs/wire.h"

namespace hcasim::test {
namespace {

// Kept open and read again, as perftest does.
class Counter {
public:
    Counter(int adapter, const std::string& name)
        : file_(open(("/sys/class/infiniband/" + device_name(adapter) + "/ports/1/counters/" + name).c_str(),
                     O_RDONLY)),
          first_(value()) {}
    Counter(const Counter&) = delete;
    Counter& operator=(const Counter&) = delete;
    ~Counter() { close(file_); }

    std::uint64_t growth() const { return value() - first_; }

private:
    std::uint64_t value() const {
        std::array<char, 32> text{};
        EXPECT_GT(read(file_, text.data(), text.size() - 1), 0);
        lseek(file_, 0, SEEK_SET);
        return std::stoull(text.data());
    }

    int file_;
    std::uint64_t first_;
};

using Counters = Wire;

TEST_F(Counters, CountPacketsAndTheirWords) {
    connect();
    const Counter sent(0, "port_xmit_packets");
    const Counter sent_words(0, "port_xmit_data");
    const Counter received(1, "unicast_rcv_packets");
    const Counter received_words(1, "port_rcv_data");
    const Counter acknowledgement_words(0, "port_rcv_data");
    run(Request(IBV_WR_RDMA_WRITE, near.range(0, 3 * 1024)).at(far));

    constexpr std::uint64_t lrh_bth_icrc = 8 + 12 + 4;
    constexpr std::uint64_t reth = 16;
    constexpr std::uint64_t aeth = 4;
    EXPECT_EQ(sent.growth(), 3);
    EXPECT_EQ(received.growth(), 3);
    EXPECT_EQ(sent_words.growth(), (3 * (lrh_bth_icrc + 1024) + reth) / 4);
    EXPECT_EQ(received_words.growth(), sent_words.growth());
    EXPECT_EQ(acknowledgement_words.growth(), (lrh_bth_icrc + aeth) / 4);
}

TEST_F(Counters, TellMulticastFromUnicast) {
    connect(IBV_QPT_UD, [](ibv_qp_attr& attributes) { attributes.ah_attr.dlid = 0xc000; });
    const Counter multicasts(0, "multicast_xmit_packets");
    const Counter unicasts(0, "unicast_xmit_packets");
    run(Request(IBV_WR_SEND, near.range()).to(ah.get(), 0xffffff));
    EXPECT_EQ(multicasts.growth(), 1);
    EXPECT_EQ(unicasts.growth(), 0);
}

}  // namespace
}  // namespace hcasim::test
