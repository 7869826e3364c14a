#include <random>

#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

class BadInput : public Outputs {
protected:
    void expect_refusal(const std::string& line, const std::string& complaint) const {
        const Outcome outcome = attempt(line);
        EXPECT_EQ(outcome.status, 125) << line;
        EXPECT_THAT(outcome.err, HasSubstr(complaint)) << line;
    }

    std::string real_trace() const {
        guest("--trace t.json", "late_receive");
        return directory_.read("t.json");
    }
};

TEST_F(BadInput, AForeignFileIsCalledThat) {
    const std::vector<std::pair<std::string, std::string>> files = {
        {"", "it holds no text"},
        {"\x7f"
         "ELF",
         "it is not JSON"},
        {R"({"format":1})", "it has no `traceEvents`"},
        {R"({"traceEvents":[{"ph":"X","name":"paint"}]})", "its first event is not `hcasim_trace`"},
        {R"({"traceEvents":[{"name":"hcasim_trace","args":{"format":2}}]})", "it has format 2"},
        {std::string(100000, '['), "it is nested too deeply"},
    };
    for (const auto& [content, complaint] : files) {
        directory_.write("f", content);
        expect_refusal("explain f", "f is not a trace that hcasim's --trace wrote: " + complaint);
    }
    expect_refusal("explain absent", "cannot read absent: No such file");
    expect_refusal("explain .", "Is a directory");
}

TEST_F(BadInput, ATruncatedTraceIsCalledThatAndExplained) {
    const std::string trace = real_trace();
    const std::string half = trace.substr(0, trace.size() / 2);
    for (const std::string& content : {half, half + "}\"complete\":false}}\n"}) {
        directory_.write("cut.json", content);
        const Outcome outcome = attempt("explain cut.json --trace whole.json");
        EXPECT_THAT(outcome.err, HasSubstr("cut.json is cut short after "));
        EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("broke off"), HasSubstr("WRITE of 8 bytes")));
        EXPECT_FALSE(parse_json(directory_.read("whole.json"))["otherData"]["complete"].GetBool());
    }
}

TEST_F(BadInput, DamageNeverCrashesExplain) {
    const std::string trace = real_trace();
    std::mt19937 random(7);
    int explained = 0;
    for (int round = 0; round < 60; ++round) {
        std::string damaged = trace;
        // Changed digits mostly keep the file well-formed, so they reach the analysis and the decoders.
        for (int change = 0; change < 3 + round; ++change) {
            const std::size_t at =
                damaged.find(change % 2 == 0 ? "_ps\":" : "data\":\"", random() % trace.size());
            if (char& digit = damaged[at == std::string::npos ? 0 : at + 7 + random() % 6];
                std::isdigit(digit) != 0) {
                digit = static_cast<char>('1' + random() % 9);
            }
        }
        directory_.write("d.json", round % 10 == 0 ? damaged.insert(trace.size() / 2, "\n\"x") : damaged);
        const Outcome outcome = attempt("explain d.json --json --report r.html --vcd w.vcd --pcap p.pcap");
        ASSERT_THAT(outcome.status, testing::AnyOf(0, 125)) << round << outcome;
        if (outcome.status == 0) {
            const Json stats = parse_json(outcome.out);
            EXPECT_EQ(time_in(stats["slowest"]), stats["slowest"]["latency_ps"].GetInt64()) << round;
            ++explained;
        } else {
            EXPECT_THAT(outcome.err, HasSubstr("d.json is damaged near byte"));
        }
    }
    EXPECT_GT(explained, 30);
}

TEST_F(BadInput, MistakenOptionsDestroyNothing) {
    const std::string trace = real_trace();
    expect_refusal("explain t.json --report ./t.json",
                   "--report names the same file as the trace to explain");
    expect_refusal("run --trace new --stats ./new -- true", "--stats names the same file as --trace");
    expect_refusal("run --trace t.json --trace-from 2ms --trace-to 1ms -- true", "must be later");
    expect_refusal("run --trace t.json --trace-node 2 -- true", "numbered 0 to 1");
    expect_refusal("run --trace-qp 72 -- true", "nothing to limit");
    expect_refusal("explain t.json --request fastest", "is not typical, slowest");
    expect_refusal("explain t.json t.json t.json", "one trace or two");
    expect_refusal("explain t.json --trace-from 1000s", "no send was posted");
    EXPECT_THAT(directory_.entries(), testing::ElementsAre("t.json"));
    EXPECT_TRUE(directory_.read("t.json") == trace);
}

}  // namespace
}  // namespace hcasim::test
