#include "tools/trace/analysis/analysis.h"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "tools/trace/decode/fields.h"
#include "tools/trace/names.h"

namespace hcasim::trace {
namespace {

TEST(Distribution, QuantilesAreAtMostATenthOfAPerCentLow) {
    std::mt19937_64 random(1);
    Distribution distribution;
    std::vector<Time> spans(10000);
    for (Time& span : spans) {
        const std::uint64_t shift = 20 + random() % 40;
        distribution.add(span = Time{random() >> shift});
    }
    std::sort(spans.begin(), spans.end());
    for (const int rank : {1, 2500, 5000, 7500, 10000}) {
        const Time quantile = distribution.quantile(rank / 10000.0);
        EXPECT_LE(quantile, spans[rank - 1]);
        EXPECT_GE(quantile, spans[rank - 1] - spans[rank - 1] / 1000);
    }
}

TEST(Coverage, CountsEachMomentOnce) {
    std::mt19937 random(2);
    Coverage coverage(32);
    std::vector<bool> covered(11000);
    for (std::size_t turn = 0; turn < 1000; ++turn) {
        const std::size_t from = 10 * turn + random() % 50;
        const std::size_t to = from + random() % 20;
        coverage.add(Time{from}, Time{to});
        std::fill_n(covered.begin() + static_cast<std::ptrdiff_t>(from), to - from, true);
    }
    EXPECT_EQ(coverage.total().count(), std::count(covered.begin(), covered.end(), true));
}

TEST(RequestName, IsReadBackOnlyIfWhole) {
    const RequestId request = request_id(65535, WorkQueue::shared_receive, 0xffffff, 0xfffffff);
    EXPECT_EQ(parse_request(name_of(request)), request);
    for (const char* name : {"", "1:sq:2", "1:sq:2:", "1:sq:2:3x", "65536:sq:2:3", "1:cq:2:3", "1:sq:-2:3"}) {
        EXPECT_FALSE(parse_request(name)) << name;
    }
}

TEST(Decoders, CoverAnyWqeOnceAndTakeAnyBytes) {
    std::mt19937 random(3);
    for (int turn = 0; turn < 2000; ++turn) {
        std::string bytes(random() % 130, '\0');
        std::generate(bytes.begin(), bytes.end(), [&] { return static_cast<char>(random()); });
        std::string joined;
        for (const DecodedPart& part :
             decode_send_wqe(turn % 3 == 0 ? Evidence::Kind::mlx5_send_wqe : Evidence::Kind::send_wqe, bytes,
                             turn % 2 == 0 ? ib::Transport::ud : ib::Transport::xrc)) {
            joined += part.bytes;
        }
        ASSERT_EQ(joined, bytes);
        ASSERT_FALSE(decode_cqe(Evidence::Kind::cqe, bytes).empty() ||
                     decode_cqe(Evidence::Kind::mlx5_cqe, bytes).empty() ||
                     decode_packet(bytes, random() % 200).empty());
    }
}

// A signalled WRITE whose `packets` take 10 ps each, between a post and a CQE of 10 ps.
void record_write(Analysis& analysis, Time now, int packets) {
    static constexpr std::array<std::uint8_t, 32> bytes = {0, 0, 0, 0x08, 0, 0, 0, 2, 0, 0, 0, 0x0c};
    const auto stay = [&](const char* stage, Block block, Time length, Evidence::Kind kind) {
        analysis.record({stage,
                         {0, 0, block, 0},
                         request_id(1, WorkQueue::send, 72, 0),
                         RequestId::none,
                         now,
                         now,
                         now + length,
                         0,
                         {kind, bytes.data(), kind == Evidence::Kind::none ? 0 : bytes.size()}});
        now += length;
    };
    stay("post_send", Block::cpu, Time{10}, Evidence::Kind::none);
    stay("parse_wqe", Block::wqe_fetch, Time{}, Evidence::Kind::send_wqe);
    for (int packet = 0; packet < packets; ++packet) {
        stay("process_packet", Block::processing_unit, Time{10}, Evidence::Kind::none);
    }
    stay("cqe_write", Block::cq, Time{10}, Evidence::Kind::cqe);
}

TEST(Analysis, TellsApartTwoRequestsOfOneName) {
    Analysis analysis({}, {});
    record_write(analysis, Time{0}, 1);
    record_write(analysis, Time{1000}, 2);
    const Findings findings = analysis.conclude({});
    EXPECT_EQ(findings.latency.quantile(0), Time{30});
    EXPECT_EQ(findings.latency.most(), Time{40});
    EXPECT_EQ(findings.active, Time{70});
}

TEST(Analysis, KeepsTheLatencyOfAMessageTooLongToRemember) {
    Analysis analysis({}, {});
    record_write(analysis, Time{0}, 300000);
    const Findings findings = analysis.conclude({});
    std::map<std::string_view, Time> path;
    for (const Step& step : findings.slowest->steps) {
        path[step.stage] = step.total();
    }
    EXPECT_EQ(findings.slowest->latency, Time{3000020});
    EXPECT_GT(path["untraced"], Time{});
    EXPECT_EQ(path["untraced"] + path["process_packet"], Time{3000000});
}

}  // namespace
}  // namespace hcasim::trace
