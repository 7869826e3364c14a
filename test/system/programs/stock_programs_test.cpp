// Debian's own verbs programs, unmodified.
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

TEST(StockPrograms, ListTheDevice) {
    EXPECT_THAT(run_hcasim({"run", "--strict", "--", "ibv_devices"}).out, HasSubstr("mlx4_0"));
    const Outcome outcome = run_hcasim({"run", "--strict", "--", "ibv_devinfo", "-v"});
    EXPECT_EQ(outcome.status, 0) << outcome;
    for (const char* fact : {"0x02c9", "4099", "PORT_ACTIVE", "InfiniBand", "16351"}) {
        EXPECT_THAT(outcome.out, HasSubstr(fact));
    }
}

class Pingpong : public testing::TestWithParam<std::string> {};

TEST_P(Pingpong, Succeeds) {
    const Outcome outcome = run_hcasim(Command{"pair", "--strict", "--"} + words_of(GetParam()));
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("1000 iters in"));
    EXPECT_EQ(outcome.err, "");
}

INSTANTIATE_TEST_SUITE_P(StockPrograms, Pingpong,
                         testing::Values("ibv_rc_pingpong -c", "ibv_rc_pingpong -e", "ibv_uc_pingpong -c",
                                         "ibv_uc_pingpong -e", "ibv_ud_pingpong -c", "ibv_ud_pingpong -e",
                                         "ibv_srq_pingpong -c"),
                         name_after_line);

class Perftest : public testing::TestWithParam<std::string> {};

TEST_P(Perftest, PrintsPlausibleRows) {
    const Outcome outcome = run_hcasim(Command{"pair", "--strict", "--"} + words_of(GetParam()));
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.err, "");
    const std::vector<PerftestRow> rows = perftest_rows(outcome.out);
    EXPECT_EQ(rows.size(), GetParam().find("-a") == std::string::npos ? 1 : 23);
    // QDR carries 4000 bytes a microsecond, which is 3815 MiB/s.
    for (const PerftestRow& row : rows) {
        if (row.count("t_typical") == 1) {
            EXPECT_GT(row.at("t_typical"), 0.7 + row.at("bytes") / 4000);
            EXPECT_LT(row.at("t_typical"), 8 + row.at("bytes") / 3000);
        } else {
            EXPECT_GT(row.at("BW average"), std::min(row.at("bytes"), 2000.0));
            EXPECT_LT(row.at("BW average"), 3815);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(StockPrograms, Perftest,
                         testing::Values("ib_send_lat", "ib_write_lat", "ib_read_lat", "ib_atomic_lat",
                                         "ib_send_bw", "ib_write_bw", "ib_read_bw", "ib_atomic_bw",
                                         "ib_send_lat -a -n 5", "ib_write_lat -a -n 5", "ib_read_lat -a -n 5",
                                         "ib_send_bw -a -n 20", "ib_write_bw -a -n 20", "ib_read_bw -a -n 20",
                                         "ib_send_lat -e", "ib_send_lat -c UD",
                                         "ib_write_bw -q 4 -l 16 -n 4096"),
                         name_after_line);

}  // namespace
}  // namespace hcasim::test
