// The fitter alone, on a formula that stands in for the model, so that the right answer is known.
#include "tools/calibrate/fit.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "hcasim/error.h"

namespace hcasim::calibrate {
namespace {

using testing::HasSubstr;

class Fitting : public testing::Test {
protected:
    // A fixed time, two DMA reads for what is not inline, and the wire.
    static Values formula(const config::Profile& profile) {
        const config::Parameters& parameters = profile.parameters();
        const double ns_per_byte =
            parameters.link.rate == "qdr" ? 0.25 : (parameters.link.rate == "ddr" ? 0.5 : 0.1);
        Values values;
        for (const double bytes : {2, 128, 256, 2048, 65536}) {
            values.push_back(700 + to_ns(parameters.link.switch_latency + 2 * parameters.link.cable_latency) +
                             (bytes > 200 ? 4 * to_ns(parameters.pcie.latency) : 0) + bytes * ns_per_byte);
        }
        return values;
    }

    static Fit fit_to(const config::Names& truth, const config::Names& knobs) {
        config::Profile machine;
        for (const std::string& assignment : truth) {
            machine.set(assignment);
        }
        FitTask task;
        task.knobs = {knobs.begin(), knobs.end()};
        for (const double value : formula(machine)) {
            task.points.emplace_back().value = value;
        }
        task.simulate = formula;
        task.progress = [](const std::string& /*step*/) {};
        return fit(task);
    }
};

TEST_F(Fitting, FindsTimesAndAChoiceTogether) {
    const Fit found = fit_to({"link.switch_latency=900ns", "pcie.latency=40ns", "link.rate=ddr"},
                             {"link.rate", "link.switch_latency", "pcie.latency"});
    EXPECT_EQ(found.profile.parameters().link.rate, "ddr");
    EXPECT_NEAR(to_ns(found.profile.parameters().link.switch_latency), 900, 5);
    EXPECT_NEAR(to_ns(found.profile.parameters().pcie.latency), 40, 2);
}

TEST_F(Fitting, LeavesAloneWhatThePointsCannotDetermine) {
    const Fit found = fit_to({"link.cable_latency=115ns"},
                             {"link.switch_latency", "link.cable_latency", "os.wakeup", "pcie.lanes"});
    EXPECT_EQ(found.findings[0].doubt, "");
    EXPECT_THAT(found.findings[1].doubt, HasSubstr("cannot be told apart from link.switch_latency"));
    EXPECT_THAT(found.findings[2].doubt, HasSubstr("hardly changes"));
    EXPECT_THAT(found.findings[3].doubt, HasSubstr("might as well be"));
    EXPECT_NEAR(to_ns(found.profile.parameters().link.switch_latency), 300, 5);
    EXPECT_EQ(found.profile.parameters().link.cable_latency, config::defaults().link.cable_latency);
}

TEST_F(Fitting, StaysInRangeWhenThePointsAskForMore) {
    const Fit found = fit_to({"link.switch_latency=0", "link.cable_latency=0"}, {"link.switch_latency"});
    EXPECT_LT(to_ns(found.profile.parameters().link.switch_latency), 10);
}

TEST(Knobs, MoveTheirParametersInProportion) {
    config::Profile profile;
    profile.set("link.cable_latency=10ns");
    profile.set("link.switch_latency=0.09us");
    const Knob knob("link.cable_latency+link.switch_latency");
    knob.resize(profile, 200);
    EXPECT_EQ(knob.text_in(profile), "20.0ns+180.0ns");
    EXPECT_THROW(Knob("link.cable_latency+link.packet_gap"), config::Error);
    EXPECT_THROW(Knob("device.firmware"), config::Error);
    EXPECT_THROW(Knob(""), config::Error);
}

TEST(ChoosingPoints, TakesTheTellingSizesOfEverySweep) {
    Measurements points;
    for (const char* tool : {"ib_send_lat", "ib_read_bw"}) {
        for (int power = 1; power <= 23; ++power) {
            points.emplace_back().tool = tool;
            points.back().bytes = 1 << power;
        }
    }
    const std::vector<bool> chosen = choose_points(points, 6);
    std::vector<std::int64_t> sizes;
    for (std::size_t index = 0; index < points.size(); ++index) {
        if (chosen[index]) {
            sizes.push_back(points[index].bytes);
        }
    }
    EXPECT_THAT(sizes, testing::ElementsAre(2, 2048, 65536, 2, 2048, 65536));
    EXPECT_THAT(choose_points(points, 46), testing::Each(true));
}

}  // namespace
}  // namespace hcasim::calibrate
