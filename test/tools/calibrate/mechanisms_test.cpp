// Each mechanism shows both in what perftest prints and in the trace.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>

#include "hcasim/profile.h"
#include "test/support/trace.h"
#include "test/tools/calibrate/perftest_runs.h"

namespace hcasim::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Stages = std::vector<std::string>;

struct TracedRun {
    double latency = 0;
    Trace trace;
    std::vector<std::string> requests;  // the client's

    TracedRun(const Command& perftest, Command options) {
        const TemporaryDirectory directory;
        options.insert(options.end(), {"--trace", directory.file("trace.json")});
        latency = typical_latency(perftest, options);
        trace = load_trace(directory.file("trace.json"));
        for (const TraceEvent& event : trace.events) {
            if (event.stage == "post_send" && event.node == 1) {
                requests.push_back(event.request);
            }
        }
    }

    // A request's stays on the client, among `stages`.
    std::vector<TraceEvent> stays(std::size_t request, const Stages& stages) const {
        std::vector<TraceEvent> found;
        for (const TraceEvent& event : trace.of_request(requests.at(request))) {
            if (event.node == 1 && std::count(stages.begin(), stages.end(), event.stage) != 0) {
                found.push_back(event);
            }
        }
        return found;
    }

    Stages passes(std::size_t request, const Stages& stages) const {
        Stages names;
        for (const TraceEvent& event : stays(request, stages)) {
            names.push_back(event.stage);
        }
        return names;
    }

    // Counts on the PCIe link itself, leaving out only the reads that the adapter makes ahead of need.
    int reads_from_post_to_wire(std::size_t request) const {
        const Stages ahead = {"receive_wqe_fetch", "receive_record_fetch", "cq_record_fetch"};
        const std::vector<TraceEvent> ends = stays(request, {"post_send", "wire"});
        int reads = 0;
        for (const TraceEvent& event : trace.events) {
            if (event.node == 1 && event.queued >= ends.at(0).ended && event.queued < ends.at(1).started) {
                reads += event.stage == "read_tlps" ? 1 : 0;
                reads -= static_cast<int>(std::count(ahead.begin(), ahead.end(), event.stage));
            }
        }
        return reads;
    }
};

TEST(Mechanisms, BlueFlameBeatsADoorbellWhichBeatsAGather) {
    constexpr std::size_t warm = 8;
    const Stages path = {"blueflame", "doorbell", "wqe_fetch", "gather"};
    const TracedRun blueflame({"ib_send_lat", "-s", "2"}, {});
    const TracedRun doorbell({"ib_send_lat", "-s", "2"}, {"--set", "hca.blueflame=false"});
    const TracedRun gather({"ib_send_lat", "-s", "2", "-I", "0"}, {});

    EXPECT_THAT(blueflame.passes(warm, path), ElementsAre("blueflame"));
    EXPECT_THAT(doorbell.passes(warm, path), ElementsAre("doorbell", "wqe_fetch"));
    EXPECT_THAT(gather.passes(warm, path), ElementsAre("doorbell", "wqe_fetch", "gather"));
    EXPECT_EQ(blueflame.reads_from_post_to_wire(warm), 0);
    EXPECT_EQ(doorbell.reads_from_post_to_wire(warm), 1);
    EXPECT_EQ(gather.reads_from_post_to_wire(warm), 2);
    EXPECT_GT(doorbell.latency, blueflame.latency + 0.2);
    EXPECT_GT(gather.latency, doorbell.latency + 0.2);
}

TEST(Mechanisms, AnEventCostsAnEqeAnInterruptAndAWakeUp) {
    const Stages path = {"cqe_write", "eqe_write", "msix", "interrupt", "poll"};
    const TracedRun polling({"ib_read_lat", "-s", "2"}, {});
    const TracedRun waiting({"ib_read_lat", "-s", "2", "-e"}, {});
    EXPECT_THAT(polling.passes(0, path), ElementsAre("cqe_write", "poll"));
    EXPECT_THAT(polling.trace.of_block("msix"), IsEmpty());
    ASSERT_THAT(waiting.passes(0, path), testing::IsSupersetOf(path));

    const config::Parameters parameters = config::load_profile("cx3-qdr").parameters();
    const auto first = [&](const char* stage) { return waiting.stays(0, {stage}).front(); };
    EXPECT_LT(first("cqe_write").ended, first("eqe_write").ended);
    EXPECT_LT(first("eqe_write").ended, first("msix").ended);
    EXPECT_EQ(first("msix").ended, first("interrupt").started);
    EXPECT_GT(first("poll").started - first("interrupt").started,
              parameters.device.interrupt_entry + parameters.os.wakeup);

    EXPECT_GT(waiting.latency, polling.latency + 1);
    const double slow_to_wake = typical_latency({"ib_read_lat", "-s", "2", "-e"}, {"--set", "os.wakeup=6us"});
    EXPECT_NEAR(slow_to_wake - waiting.latency, 6 - to_ns(parameters.os.wakeup) / 1000, 0.05);
}

TEST(Mechanisms, SendLatencyWithEventsIsSlowerOnEveryProfile) {
    for (const char* profile : {"cx2-qdr", "cx3-qdr", "cx3-fdr10", "cx3-fdr"}) {
        const double polling = typical_latency({"ib_send_lat", "-s", "2"}, {"--profile", profile});
        const double waiting = typical_latency({"ib_send_lat", "-s", "2", "-e"}, {"--profile", profile});
        EXPECT_NEAR(waiting - polling, 2.18, 0.2) << profile;
    }
    EXPECT_GT(typical_latency({"ib_send_lat", "-s", "2", "-e"}, {"--set", "driver.path=kernel"}), 2);
}

TEST(Mechanisms, BandwidthLevelsOffJustUnderTheLinksRate) {
    const auto gigabits = [](const char* tool, const char* size, const char* rate) {
        const Command perftest = {tool, "-s", size, "-n", "32", "--report_gbits"};
        return perftest_row(perftest_output(perftest, {"--set", std::string("link.rate=") + rate}))
            .at("BW average");
    };
    for (const char* tool : {"ib_write_bw", "ib_send_bw", "ib_read_bw"}) {
        const double large = gigabits(tool, "524288", "qdr");
        EXPECT_GT(large, 0.93 * 32) << tool;
        EXPECT_LT(large, 32) << tool;
        EXPECT_NEAR(gigabits(tool, "131072", "qdr"), large, 0.01 * large) << tool;
    }
    EXPECT_NEAR(gigabits("ib_write_bw", "131072", "ddr"), 0.965 * 16, 0.035 * 16);
}

}  // namespace
}  // namespace hcasim::test
