// Each scenario's mechanism, and that its effect goes when the mechanism costs nothing.
#include <gmock/gmock.h>

#include "test/scenarios/results.h"
#include "test/support/perftest.h"

namespace hcasim::test {
namespace {

using testing::HasSubstr;

TEST(InlineVsGather, InlineAndBlueFlameEachSaveOneRead) {
    const Results results = run_scenario("inline-vs-gather");
    const VariantResult& blueflame = results.at("blueflame/128");
    const VariantResult& by_doorbell = results.at("inline/128");
    EXPECT_EQ(blueflame.per_request("blueflame_writes"), 1);
    EXPECT_EQ(blueflame.per_request("doorbells"), 0);
    EXPECT_EQ(blueflame.per_request("dma_reads"), 0);
    EXPECT_EQ(by_doorbell.per_request("doorbells"), 1);
    EXPECT_EQ(by_doorbell.per_request("dma_reads"), 1);
    for (const int sges : {1, 2, 4, 8, 16}) {
        const VariantResult& gather = results.at("gather-" + std::to_string(sges) + "/128");
        EXPECT_EQ(gather.per_request("payload_reads"), sges);
        EXPECT_EQ(gather.per_request("dma_reads"), 1 + sges);
    }
    EXPECT_GT(results.at("inline/2")["over_blueflame_ns"], 200);
    EXPECT_GT(results.at("gather-1/2")["latency_ns"], results.at("inline/2")["latency_ns"] + 200);
    EXPECT_GT(results.at("inline/896")["post_ns"], 1.8 * results.at("gather-1/896")["post_ns"]);
    EXPECT_THAT(results.cause, HasSubstr("Sparing the read of the payload gains"));
    EXPECT_THAT(results.prediction, HasSubstr("Each further SGE adds"));
}

TEST(InlineVsGather, TheGapsCloseWhenReadsAreFree) {
    const Results results =
        run_scenario("inline-vs-gather", {"pcie.latency=0ns", "host.memory_latency=0ns", "pcie.generation=4",
                                          "pcie.lanes=16", "hca.process_segment=0cycles"});
    EXPECT_LT(results.at("inline/2")["over_blueflame_ns"], 30);
    EXPECT_LT(results.at("gather-1/2")["over_blueflame_ns"], 30);
    EXPECT_THAT(results.cause, HasSubstr("next to nothing to save"));
}

TEST(InlineVsGather, AnMlx5UsesBlueFlameForOneSgeToo) {
    const Results results =
        results_of(run_hcasim({"scenario", "inline-vs-gather", "--profile", "cx5-edr", "--json"}));
    EXPECT_NEAR(results.at("gather-1/2").per_request("doorbells"), 0, 0.01);
    EXPECT_NEAR(results.at("gather-1/2").per_request("dma_reads"), 1, 0.1);
    EXPECT_THAT(results.cause, testing::HasSubstr("by BlueFlame too"));
}

TEST(OtherScenarios, RunOnAnMlx5) {
    for (const char* name : {"kernel-vs-user", "numa-placement", "interrupt-moderation", "send-completions",
                             "read-registration", "noisy-neighbour"}) {
        const Results results = results_of(run_hcasim({"scenario", name, "--profile", "cx5-edr", "--json"}));
        EXPECT_TRUE(std::any_of(results.begin(), results.end(), [](const auto& variant) {
            return variant.second.skipped.empty();
        })) << name;
    }
}

TEST(KernelVsUser, MatchesThePublishedFiguresWithoutBlueFlame) {
    const Results results = run_scenario("kernel-vs-user");
    for (const char* name : {"user", "kernel"}) {
        SCOPED_TRACE(name);
        const VariantResult& variant = results.at(name);
        EXPECT_NEAR(variant["post_ns"] / variant.published.at("post_ns"), 1, 0.05);
        EXPECT_NEAR(variant["rate_mpps"] / variant.published.at("rate_mpps"), 1, 0.15);
        EXPECT_EQ(variant.per_request("doorbells"), 1);
        EXPECT_EQ(variant.per_request("blueflame_writes"), 0);
        EXPECT_NEAR(variant["lock_ns"] + variant["barriers_ns"] + variant["stamp_ns"] +
                        variant["doorbell_ns"] + variant["build_ns"],
                    variant["post_ns"], 1);
    }
    EXPECT_THAT(results.cause, HasSubstr("ns more on fences"));
    EXPECT_GT(results.at("kernel-chained")["rate_mpps"], 1.5 * results.at("kernel")["rate_mpps"]);
    EXPECT_GT(results.at("kernel-2-sges")["post_ns"] - results.at("kernel")["post_ns"],
              5 * (results.at("user-2-sges")["post_ns"] - results.at("user")["post_ns"]));
}

TEST(KernelVsUser, MarksEachFigureByTheOriginOfItsParameters) {
    const Results results = run_scenario("kernel-vs-user");
    EXPECT_EQ(results.at("user").kinds.at("rate_mpps"), "input");
    EXPECT_EQ(results.at("kernel").kinds.at("barriers_ns"), "fitted");
    EXPECT_EQ(results.at("kernel-chained").kinds.at("rate_mpps"), "predicted");
    EXPECT_EQ(
        run_scenario("kernel-vs-user", {"driver.kernel_barrier=20ns"}).at("kernel").kinds.at("barriers_ns"),
        "input");
}

TEST(KernelVsUser, StockPerftestMatchesThePublishedRates) {
    for (const auto& [path, published] : {std::pair{"user", 9.0}, {"kernel", 3.5}}) {
        const Outcome outcome =
            run_hcasim({"pair", "--set", std::string("driver.path=") + path, "--", "ib_send_bw", "-s", "2"});
        EXPECT_NEAR(perftest_row(outcome.out).at("MsgRate") / published, 1, 0.15) << path;
    }
}

TEST(KernelVsUser, TheGapClosesWhenFencesAndInterruptMasksAreFree) {
    const Results results = run_scenario(
        "kernel-vs-user", {"driver.kernel_barrier=0ns", "driver.kernel_doorbell_drain=0ns", "driver.lock=7ns",
                           "driver.kernel_lock=7ns", "driver.unlock=2ns", "driver.kernel_unlock=2ns",
                           "driver.stamp=3ns", "driver.kernel_stamp=3ns"});
    EXPECT_EQ(results.at("kernel")["post_ns"], results.at("user")["post_ns"]);
    EXPECT_NEAR(results.at("kernel")["rate_mpps"] / results.at("user")["rate_mpps"], 1, 0.03);
    EXPECT_THAT(results.cause, HasSubstr("There is no gap here"));
}

// A completion is seen at the end of a poll, so a latency moves in steps of one.
constexpr double one_poll_ns = 15;

TEST(NumaPlacement, EachCrossingCostsItsShareOfTheDistance) {
    for (const char* adapter : {"host.adapter_numa_node=0", "host.adapter_numa_node=1"}) {
        SCOPED_TRACE(adapter);
        const Results results = run_scenario("numa-placement", {"host.numa_distance=200ns", adapter});
        EXPECT_NEAR(results.at("control-far")["extra_ns"], 0, one_poll_ns);
        EXPECT_NEAR(results.at("rings-far")["extra_ns"], 200 + 100, one_poll_ns);   // WQE read, CQE write
        EXPECT_NEAR(results.at("payload-far")["extra_ns"], 200, one_poll_ns);       // its read
        EXPECT_NEAR(results.at("thread-far")["extra_ns"], 100 + 200, one_poll_ns);  // doorbell, CQE read
        for (const auto& [name, variant] : results) {
            EXPECT_NEAR(variant.per_request("dma_reads"), 2, 0.1) << name;
        }
        EXPECT_NEAR(results.at("control-far/4")["extra_ns"], 4 * 200, one_poll_ns);
        EXPECT_THAT(results.cause, HasSubstr("that a post misses adds 200 ns"));
    }
}

TEST(NumaPlacement, AControlStructureThatMissesTheCacheMustBeNearItsThread) {
    const Results results =
        run_scenario("numa-placement", {"host.numa_distance=100ns", "driver.control_misses=2"});
    const double near = results.at("all-near")["post_ns"];
    EXPECT_EQ(results.at("control-far")["post_ns"], near + 200);
    EXPECT_EQ(results.at("thread-far")["post_ns"], near + 200);
    EXPECT_EQ(results.at("rings-far")["post_ns"], near);
}

TEST(NumaPlacement, NothingMattersWithoutDistance) {
    const Results results = run_scenario("numa-placement", {"host.numa_distance=0ns"});
    for (const auto& [name, variant] : results) {
        EXPECT_NEAR(variant["latency_ns"], results.at("all-near")["latency_ns"], 1) << name;
    }
    EXPECT_THAT(results.cause, HasSubstr("No placement matters here"));
}

TEST(InterruptModeration, OneCoreAnAdapterSaturatesUntilInterruptsAreSharedOrSpread) {
    const Results results = run_scenario("interrupt-moderation");
    const VariantResult& plain = results.at("unmoderated");
    EXPECT_NEAR(plain["iops"] / 450'000, 1, 0.2);
    EXPECT_GT(plain["load_2"], 0.95);
    EXPECT_LT(plain["load_3"], 0.05);
    EXPECT_GT(plain.per_request("interrupts"), 0.7);

    const VariantResult& moderated = results.at("moderated");
    EXPECT_LT(moderated.per_request("interrupts"), 0.1);
    EXPECT_GT(moderated["iops"], 1.3 * plain["iops"]);
    EXPECT_LT(moderated["latency_us"], plain["latency_us"]);
    EXPECT_GT(results.at("spread")["load_4"], 0.9);
    EXPECT_GT(results.at("spread")["iops"], 1.7 * plain["iops"]);
    EXPECT_LT(results.at("draining").per_request("interrupts"), 0.01);
    EXPECT_GT(results.at("draining")["iops"], moderated["iops"]);
    EXPECT_THAT(results.cause, HasSubstr("of its time, as moderation shows"));
}

TEST(InterruptModeration, ModerationGainsNothingWhenInterruptsAreFree) {
    const Results results =
        run_scenario("interrupt-moderation",
                     {"device.interrupt_entry=0ns", "device.interrupt_event=0ns", "device.interrupt_exit=0ns",
                      "driver.kernel_softirq=0ns", "os.system_call=1ns", "driver.kernel_barrier=0ns",
                      "driver.kernel_doorbell_drain=0ns"});
    EXPECT_NEAR(results.at("moderated")["iops"] / results.at("unmoderated")["iops"], 1, 0.05);
    EXPECT_THAT(results.cause, HasSubstr("they are not the cause here"));
}

TEST(SendCompletions, OnlyAWaiterIsWokenAndOnlyAHandlerInterrupted) {
    const Results results = run_scenario("send-completions");
    const VariantResult& waiting = results.at("wait");
    const VariantResult& handler = results.at("release-in-handler");
    const VariantResult& lazy = results.at("poll-lazily");
    EXPECT_NEAR(waiting.per_request("wakeups"), 1, 0.01);
    EXPECT_NEAR(handler.per_request("wakeups"), 0, 0.01);
    EXPECT_EQ(lazy.counts.at("wakeups"), 0);
    EXPECT_EQ(waiting.per_request("interrupts"), 1);
    EXPECT_NEAR(handler.per_request("interrupts"), 1, 0.01);
    EXPECT_EQ(lazy.counts.at("interrupts"), 0);

    EXPECT_LT(handler["completion_vs_wait"], 0.5);
    EXPECT_GT(handler["replies_per_s"], 1.5 * waiting["replies_per_s"]);
    EXPECT_LT(handler["cpu_ns_per_reply"], waiting["cpu_ns_per_reply"]);
    EXPECT_LT(lazy["cpu_ns_per_reply"], handler["cpu_ns_per_reply"]);
    EXPECT_THAT(results.cause, HasSubstr("Waking the thread takes the handler"));
    EXPECT_EQ(handler.published.at("cpu_vs_wait"), 0.93);
}

TEST(SendCompletions, WaitingCostsTheCoresNothingWhenWakingIsFree) {
    const Results results = run_scenario("send-completions", {"os.waking=0ns", "os.system_call=1ns"});
    const VariantResult& handler = results.at("release-in-handler");
    EXPECT_GE(handler["completion_vs_wait"], 1);
    EXPECT_NEAR(handler["cpu_ns_per_reply"] / results.at("wait")["cpu_ns_per_reply"], 1, 0.02);
    EXPECT_THAT(results.cause, HasSubstr("Waking is not a cost here"));
}

TEST(ReadRegistration, RegistrationPaysOnlyForLargeChunks) {
    const Results results = run_scenario("read-registration");
    EXPECT_EQ(results.at("separate/256").per_request("doorbells"), 9);  // of 30 SGEs each
    EXPECT_EQ(results.at("chained/256").per_request("doorbells"), 1);
    const VariantResult& small = results.at("fast-register/1");
    EXPECT_EQ(small.per_request("doorbells"), 1);
    EXPECT_GE(small.per_request("dma_reads") - small.per_request("wqe_reads"), 1);  // the page list
    EXPECT_GT(small["post_ns"], results.at("chained/1")["post_ns"]);
    EXPECT_GT(small["latency_ns"], results.at("chained/1")["latency_ns"]);
    EXPECT_LT(results.at("fast-register/256")["post_ns"], results.at("chained/256")["post_ns"] / 3);
    EXPECT_EQ(results.at("too-many-sges").counts.at("local_length_errors"), 1);
    EXPECT_THAT(results.cause, HasSubstr("each page is an SGE"));
}

TEST(ReadRegistration, RegistrationNeverPaysWhenSgesAreFree) {
    const Results results =
        run_scenario("read-registration", {"driver.kernel_barrier=0ns", "driver.build_segment=0ns"});
    EXPECT_GT(results.at("fast-register/256")["post_ns"], results.at("chained/256")["post_ns"]);
    EXPECT_THAT(results.cause, HasSubstr("SGEs are cheap here"));
}

TEST(QpScaling, OnlyTheOutboundRateOfConnectedQpsCollapses) {
    const Results results = run_scenario("qp-scaling");
    const auto kept = [&](const std::string& kind) {
        return results.at(kind + "/256")["mops"] / results.at(kind + "/16")["mops"];
    };
    EXPECT_LT(kept("outbound"), 0.35);
    EXPECT_GT(kept("inbound"), 0.95);
    EXPECT_GT(kept("outbound-ud"), 0.95);
    EXPECT_EQ(results.at("outbound-ud/256")["qps"], 16);
    EXPECT_THAT(results.cause, HasSubstr("It is the number of QPs that send"));
}

TEST(QpScaling, NothingCollapsesWhenEveryContextFits) {
    const Results results = run_scenario("qp-scaling", {"hca.send_context_cache=1024"});
    EXPECT_THAT(results.cause, HasSubstr("Nothing collapses here"));
}

TEST(NoisyNeighbour, EachLargeFlowAddsATurn) {
    const Results results = run_scenario("noisy-neighbour");
    EXPECT_GT(results.at("1MB/1")["latency_ns"], 1.5 * results.at("alone")["latency_ns"]);
    EXPECT_NEAR(results.at("1MB/8")["latency_ns"] / results.at("1MB/4")["latency_ns"], 2, 0.2);
    EXPECT_LT(results.at("2KiB/4")["latency_ns"], results.at("1MB/4")["latency_ns"] / 3);
    EXPECT_THAT(results.cause, HasSubstr("waits for one turn of every other"));
}

TEST(NoisyNeighbour, ShortTurnsCostLittle) {
    const Results results = run_scenario("noisy-neighbour", {"hca.send_quantum=2KiB"});
    EXPECT_THAT(results.cause, HasSubstr("The turns are short here"));
}

}  // namespace
}  // namespace hcasim::test
