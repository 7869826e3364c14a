#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

class Pftrace : public Outputs {
protected:
    std::string writes(int count) const {
        hcasim("pair --trace t.pftrace -- ib_write_bw -s 8 -N -n " + std::to_string(count));
        return directory_.read("t.pftrace");
    }
};

TEST_F(Pftrace, ASmallWriteTakesUnderTwoKilobytesAndALargeOneNoPayload) {
    EXPECT_LT(writes(2000).size(), 2000U * 2000);
    hcasim("pair --trace t.pftrace -- ib_write_bw -s 65536 -n 5 -m 4096");
    hcasim("explain t.pftrace --trace t.json");
    const Json trace = parse_json(directory_.read("t.json"));
    int packets = 0;
    for (const auto& event : trace["traceEvents"].GetArray()) {
        if (event.HasMember("args") && event["args"].HasMember("evidence") &&
            event["args"]["evidence"] == "packet") {
            ASSERT_LE(event["args"]["data"].GetStringLength(), 2 * 36U);
            ++packets;
        }
    }
    EXPECT_GE(packets, 5 * 16);
}

TEST_F(Pftrace, SaysAllThatTheRunAndJsonSay) {
    for (const std::string command :
         {"pair -- " APPLICATION_GUEST " written_calls", "run -- " APPLICATION_GUEST " divided_time",
          "pair --fault drop=0.05 -- ib_send_lat -R -e -s 5000 -n 20"}) {
        const std::size_t options = command.find(' ');
        hcasim(command.substr(0, options) + " --trace t.json --stats live.json" + command.substr(options));
        hcasim("explain t.json --trace t.pftrace");
        EXPECT_EQ(hcasim("explain --json t.pftrace --trace back.json"), directory_.read("live.json"))
            << command;
        EXPECT_EQ(hcasim("explain back.json"), hcasim("explain t.json")) << command;
    }
}

TEST_F(Pftrace, IsTheSameOnEachRunAndCanComeThroughAPipe) {
    hcasim("pair --trace a.pftrace -- " APPLICATION_GUEST " written_calls");
    hcasim("pair --trace b.pftrace -- " APPLICATION_GUEST " written_calls");
    EXPECT_TRUE(directory_.read("a.pftrace") == directory_.read("b.pftrace"));
    EXPECT_EQ(program({"sh", "-c", "cat a.pftrace | hcasim explain /dev/stdin"}),
              hcasim("explain a.pftrace"));
}

TEST_F(Pftrace, ACutOrForeignFileIsCalledThat) {
    const std::string trace = writes(500);
    directory_.write("cut.pftrace", trace.substr(0, trace.size() / 2));
    const Outcome cut = attempt("explain cut.pftrace");
    EXPECT_THAT(cut.err, HasSubstr("cut.pftrace is cut short after "));
    EXPECT_THAT(cut.out, testing::AllOf(HasSubstr("broke off"), HasSubstr("WRITE of 8 bytes")));

    const std::string signature = trace.substr(0, 14);
    const std::vector<std::pair<std::string, std::string>> files = {
        {trace.substr(0, 40), "is cut short before the end of the run's description"},
        {"\x0a\x04\x40\x01\x50\x01", "is not a trace that hcasim's --trace wrote"},
        {signature + "\x0a\xff\xff\xff\xff\x7f", "a packet is longer than 8 MiB"},
        {signature + "\x0a\x05\x92\x03\x02zz", "its packets cannot be decompressed"},
    };
    for (const auto& [content, complaint] : files) {
        directory_.write("f.pftrace", content);
        const Outcome outcome = attempt("explain f.pftrace");
        EXPECT_EQ(outcome.status, 125);
        EXPECT_THAT(outcome.err, HasSubstr(complaint));
    }
}

// The checksum would stop damage to compressed bytes, so this damages the packets inside.
TEST_F(Pftrace, DamageNeverCrashesExplain) {
    hcasim("pair --trace t.pftrace -- ib_send_lat -n 5");
    program({"python3", SOURCE_DIR "/test/system/applications/damage_pftrace.py", "t.pftrace", "60"});
    int explained = 0;
    for (int seed = 0; seed < 60; ++seed) {
        const Outcome outcome = attempt("explain --report r.html " + std::to_string(seed) + ".pftrace");
        ASSERT_THAT(outcome.status, testing::AnyOf(0, 125)) << seed << outcome;
        explained += outcome.status == 0 ? 1 : 0;
    }
    EXPECT_GT(explained, 5);
    EXPECT_LT(explained, 60);
}

TEST_F(Pftrace, ExplainTakesNoMoreMemoryForALongerTrace) {
    const auto peak_for = [&](int count) {
        hcasim("pair --trace t.pftrace -- ib_send_lat -n " + std::to_string(count));
        return attempt("explain t.pftrace").peak_memory_kib;
    };
    EXPECT_LT(peak_for(36000), peak_for(12000) * 11 / 10);
}

}  // namespace
}  // namespace hcasim::test
