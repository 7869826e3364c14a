// The distribution's libmlx4 drives the model as our provider does.
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

TEST(StockDriver, IsTheOneThatRuns) {
    const Command show_provider = {"--", "env", "LD_DEBUG=files", "ibv_devices"};
    EXPECT_THAT(run_hcasim(Command{"run"} + show_provider).err, HasSubstr("libhcasim-rdmav"));
    const Outcome stock = run_hcasim(Command{"run", "--driver", "stock"} + show_provider);
    EXPECT_THAT(stock.out, HasSubstr("mlx4_0"));
    EXPECT_THAT(stock.err, Not(HasSubstr("libhcasim-rdmav")));
}

TEST(StockDriver, GivesTheSameLatencies) {
    for (const char* line :
         {"ib_send_lat -n 100", "ib_send_lat -n 100 -I 0", "ib_write_lat -n 100", "ib_read_lat -n 100",
          "ib_atomic_lat -n 100", "ib_send_lat -n 100 -e", "ib_send_lat -n 100 -c UD"}) {
        const double ours = perftest(line).at("t_typical");
        EXPECT_NEAR(perftest(line, {"--driver", "stock"}).at("t_typical"), ours, ours * 0.02) << line;
    }
}

TEST(StockDriver, LeavesTheSameBytesInTheSendQueue) {
    const Outcome ours = run_hcasim({"run", "--", GUEST, "dump_wqes", "1"});
    ASSERT_EQ(ours.status, 0) << ours;
    EXPECT_EQ(words_of(ours.out).size(), 1000);
    EXPECT_TRUE(run_hcasim({"run", "--driver", "stock", "--", GUEST, "dump_wqes", "1"}).out == ours.out);
    EXPECT_FALSE(run_hcasim({"run", "--", GUEST, "dump_wqes", "2"}).out == ours.out);
}

}  // namespace
}  // namespace hcasim::test
