// The parts of the simulator that the scenarios lean on.
#include <gmock/gmock.h>
#include <infiniband/verbs.h>

#include "test/support/guest.h"

namespace hcasim::test {
namespace {

using testing::ContainsRegex;

Figures run_case(const Command& options, const Command& words) {
    return figures_of(run_hcasim(Command{"run"} + options + Command{"--", SCENARIO_GUEST} + words));
}

const Command on_kernel_path{"--set", "driver.path=kernel"};

TEST(DirectVerbs, FastRegistrationJoinsScatteredPagesUntilItIsInvalidated) {
    EXPECT_EQ(run_case(on_kernel_path, {"fast_registration"}).at("after_invalidation"), IBV_WC_LOC_PROT_ERR);
}

TEST(DirectVerbs, WrongRegistrationsAreRefused) {
    EXPECT_EQ(run_case(on_kernel_path, {"wrong_registrations"}), (Figures{{"too_large_a_region", EINVAL},
                                                                          {"too_many_pages", EINVAL},
                                                                          {"too_few_pages", EINVAL},
                                                                          {"ordinary_region", EINVAL},
                                                                          {"twice", IBV_WC_MW_BIND_ERR}}));
}

TEST(DirectVerbs, TheLocalDmaLkeyTakesBusAddresses) {
    EXPECT_EQ(run_case(on_kernel_path, {"local_dma_lkey"}).at("unmapped_twice"), ENOENT);
}

TEST(DirectVerbs, UserSpaceHasNoPrivileges) {
    EXPECT_EQ(
        run_case({}, {"privileges_in_user_space"}),
        (Figures{{"dma_map", EPERM}, {"alloc_fast_mr", EPERM}, {"local_dma_lkey", IBV_WC_LOC_PROT_ERR}}));
}

TEST(KernelPath, AHandlerRunsOnTheInterruptedCoreWithoutAWakeUp) {
    const Command machine{"--set", "device.interrupt_core=5", "--set", "os.wakeup=50us"};
    const Figures user = run_case(machine, {"event"});
    EXPECT_EQ(user.at("wakeups"), 1);
    EXPECT_NE(user.at("core"), 5);
    EXPECT_GT(user.at("waited_ns"), 50'000);
    EXPECT_GE(user.at("max_inline"), 64);

    const Figures kernel = run_case(machine + on_kernel_path, {"event"});
    EXPECT_EQ(kernel.at("wakeups"), 0);
    EXPECT_EQ(kernel.at("core"), 5);
    EXPECT_LT(kernel.at("waited_ns"), 20'000);
    EXPECT_EQ(kernel.at("max_inline"), 0);
}

TEST(Compute, TakesSimulatedTimeOnItsCoreAndRealTimeElsewhere) {
    const Figures simulated = run_case({}, {"compute", "3600000000000"});
    EXPECT_NEAR(simulated.at("elapsed_ns"), 3600e9, 100);
    EXPECT_NEAR(simulated.at("cpu_us"), 3600e6, 100);
    EXPECT_GE(figures_of(run_program({SCENARIO_GUEST, "compute", "2000000"})).at("elapsed_ns"), 2'000'000);
}

TEST(ProcFiles, ShowCpuUseAndInterruptsByCore) {
    const Outcome outcome =
        run_hcasim({"run", "--set", "host.cores=4", "--set", "device.interrupt_core=2", "--", "sh", "-c",
                    R"(taskset -c 3 "$0" compute 500000000; "$0" event; cat /proc/stat /proc/interrupts)",
                    SCENARIO_GUEST});
    EXPECT_THAT(outcome.out, ContainsRegex("\ncpu3 50 0 0 0 "));
    EXPECT_THAT(outcome.out, ContainsRegex("\ncpu0 0 0 0 50 "));
    EXPECT_THAT(outcome.out, ContainsRegex(": +0 +0 +1 +0 +PCI-MSI-edge +mlx4-1@"));
}

TEST(Numa, APageGoesToTheNodeOfItsFirstToucher) {
    EXPECT_EQ(run_case({}, {"first_touch"}),
              (Figures{{"thread_node", 1}, {"before", 0}, {"by_thread", 1}, {"after", 0}}));
}

TEST(Numa, LibnumaAndMbindPlacePages) {
    EXPECT_EQ(run_case({}, {"policies"}), (Figures{{"nodes", 2},
                                                   {"default", 0},
                                                   {"alloc_onnode", 1},
                                                   {"remapped", 0},
                                                   {"interleaved", 1},
                                                   {"bound_too_late", 0},
                                                   {"moved", 1},
                                                   {"moved_back", 0},
                                                   {"absent_node", EINVAL},
                                                   {"preferred", 1}}));
}

TEST(Numa, NumactlMovesAnUnmodifiedProgram) {
    const auto waited_under = [](const char* option) {
        return figures_of(run_hcasim({"run", "--set", "host.numa_distance=1us", "--", "numactl", option,
                                      SCENARIO_GUEST, "event"}))
            .at("waited_ns");
    };
    const std::int64_t near = waited_under("--membind=0");
    const std::int64_t far_memory = waited_under("--membind=1");
    EXPECT_GE(far_memory, near + 2000);                            // at least the reads of WQE and payload
    EXPECT_EQ(waited_under("--cpunodebind=1"), far_memory + 500);  // and the doorbell
}

}  // namespace
}  // namespace hcasim::test
