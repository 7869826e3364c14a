#include "tools/trace/timeline_writer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/resource.h>

#include <array>
#include <csignal>
#include <map>
#include <random>
#include <system_error>

#include "test/support/temporary_directory.h"
#include "test/support/trace.h"

namespace hcasim::trace {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

RequestId nth_send(int sequence) {
    return request_id(1, WorkQueue::send, 72, static_cast<std::uint32_t>(sequence));
}

Probe stay_at(Block block, RequestId request, double start_ns, double end_ns) {
    Probe probe;
    probe.stage = "stage";
    probe.resource.block = block;
    probe.request = request;
    probe.queued = probe.started = from_ns(start_ns);
    probe.ended = from_ns(end_ns);
    return probe;
}

void record_sends(TimelineWriter& writer, int first, int count) {
    for (int i = first; i < first + count; ++i) {
        writer.record(stay_at(Block::link, nth_send(i), i * 10, i * 10 + 10));
    }
}

class Timeline : public testing::Test {
protected:
    test::Trace round_trip(const std::vector<Probe>& probes, const RunDescription& run = {}) const {
        TimelineWriter writer(path_, run);
        for (const Probe& probe : probes) {
            writer.record(probe);
        }
        writer.finish({Time{123}});
        return test::load_trace(path_);
    }

    test::TemporaryDirectory directory_;
    std::string path_ = directory_.file("t.json");
};

TEST_F(Timeline, KeepsEveryFieldOfAProbe) {
    const std::array<std::uint8_t, 3> cqe = {0x00, 0x7f, 0xab};
    Probe probe;
    probe.stage = "write_cqe";
    probe.resource = {3, 1, Block::cq, 2};
    probe.request = request_id(65535, WorkQueue::receive, 0xffffff, 0xfffffff);
    probe.cause = nth_send(5);
    probe.queued = Time{1};
    probe.started = Time{100'000'000'000'000'001};
    probe.ended = Time{100'000'000'000'000'003};
    probe.bytes = 32;
    probe.evidence = {Evidence::Kind::cqe, cqe.data(), cqe.size()};

    const test::Trace trace = round_trip({probe});
    EXPECT_EQ(trace.format, 1);
    EXPECT_TRUE(trace.complete);
    EXPECT_EQ(trace.end.count(), 123);
    const test::TraceEvent& event = trace.events.at(0);
    EXPECT_THAT(std::tie(event.stage, event.node, event.adapter, event.block, event.unit),
                FieldsAre("write_cqe", 3, 1, "cq", 2));
    EXPECT_THAT(std::tie(event.request, event.cause), FieldsAre("65535:rq:16777215:268435455", "1:sq:72:5"));
    EXPECT_THAT(std::tie(event.queued, event.started, event.ended),
                FieldsAre(probe.queued, probe.started, probe.ended));
    EXPECT_THAT(std::tie(event.bytes, event.evidence, event.data), FieldsAre(32, "cqe", "007fab"));
}

TEST_F(Timeline, BackToBackStaysShareALane) {
    const test::Trace trace =
        round_trip({stay_at(Block::link, nth_send(0), 0, 10.4), stay_at(Block::link, nth_send(1), 10.4, 20),
                    stay_at(Block::link, nth_send(2), 15, 30)});
    EXPECT_EQ(trace.events.at(1).lane, 0);
    EXPECT_EQ(trace.events.at(2).lane, 1);
}

TEST_F(Timeline, NoTwoStaysOverlapOnATrack) {
    std::mt19937 random(1);
    std::uniform_real_distribution<double> ns(0, 50);
    std::vector<Probe> probes;
    for (int i = 0; i < 1000; ++i) {
        const double start = i * 5 + ns(random);
        probes.push_back(
            stay_at(i % 3 == 0 ? Block::link : Block::gather, nth_send(i / 4), start, start + ns(random)));
    }
    const test::Trace trace = round_trip(probes);
    ASSERT_EQ(trace.events.size(), probes.size());
    std::map<int, std::int64_t> free_from;
    for (const test::TraceEvent& event : trace.events) {
        ASSERT_GE(event.drawn_from_ns, free_from[event.track]);
        ASSERT_GT(event.drawn_to_ns, event.drawn_from_ns);
        free_from[event.track] = event.drawn_to_ns;
    }
}

TEST_F(Timeline, ArrowsFollowARequestAndCrossToItsReceive) {
    const RequestId receive = request_id(2, WorkQueue::receive, 73, 0);
    std::vector<Probe> probes = {
        stay_at(Block::cpu, nth_send(0), 0, 10), stay_at(Block::cpu, nth_send(1), 10, 20),
        stay_at(Block::link, nth_send(0), 30, 40), stay_at(Block::scatter, receive, 50, 60),
        stay_at(Block::cq, receive, 60, 70)};
    probes[3].cause = probes[4].cause = nth_send(0);
    EXPECT_THAT(round_trip(probes).arrows, ElementsAre(FieldsAre("request", 0, 2), FieldsAre("cause", 2, 3),
                                                       FieldsAre("request", 3, 4)));
}

TEST_F(Timeline, ArrowsPointForwardsWhenProbesComeLate) {
    const test::Trace trace =
        round_trip({stay_at(Block::doorbell, nth_send(0), 20, 30), stay_at(Block::cpu, nth_send(0), 0, 10),
                    stay_at(Block::link, nth_send(0), 40, 50)});
    EXPECT_THAT(trace.arrows, ElementsAre(FieldsAre("request", 1, 0), FieldsAre("request", 0, 2)));
}

TEST_F(Timeline, ACommandLineStaysText) {
    const std::string awkward = "</script>\"'\\\n\t \u00b5 \U0001f600";
    EXPECT_THAT(round_trip({}, {"1.0", {awkward, "", "a\xff\xc0\x80z\xe2\x82"}}).command_line,
                ElementsAre(awkward, "", "a\ufffd\ufffd\ufffdz\ufffd\ufffd"));
    EXPECT_THAT(directory_.read("t.json"), testing::Not(HasSubstr("<")));
}

TEST_F(Timeline, AnyBytesGiveValidJson) {
    std::mt19937 random(2);
    RunDescription run{"", std::vector<std::string>(2000)};
    for (std::string& word : run.command_line) {
        std::generate_n(std::back_inserter(word), 16, [&] { return static_cast<char>(random()); });
    }
    EXPECT_EQ(round_trip({}, run).command_line.size(), 2000);
}

TEST_F(Timeline, OpensAtAnyMomentOfARun) {
    TimelineWriter writer(path_, {});
    EXPECT_FALSE(test::load_trace(path_).complete);
    record_sends(writer, 0, 2000);
    const test::Trace trace = test::load_trace(path_);
    EXPECT_FALSE(trace.complete);
    EXPECT_GT(trace.events.size(), 1500);
}

TEST_F(Timeline, RunningOutOfRoomIsReportedAndKeepsWhatWasWritten) {
    rlimit original{};
    ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &original), 0);
    const rlimit small{100'000, original.rlim_max};
    ASSERT_NE(std::signal(SIGXFSZ, SIG_IGN), SIG_ERR);
    TimelineWriter writer(path_, {});

    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
    EXPECT_THAT([&] { record_sends(writer, 0, 2000); },
                ThrowsMessage<std::system_error>(HasSubstr(path_ + ": File too large")));
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &original), 0);
    writer.finish({Time{1}});

    const test::Trace trace = test::load_trace(path_);
    EXPECT_FALSE(trace.complete);
    EXPECT_FALSE(trace.events.empty());
}

TEST_F(Timeline, AnUnwritablePathFailsAtOnce) {
    EXPECT_THAT([&] { TimelineWriter(directory_.file("absent/t.json"), {}); },
                ThrowsMessage<std::system_error>(HasSubstr("absent/t.json: No such file")));
    EXPECT_THAT([] { TimelineWriter("/dev/full", {}); },
                ThrowsMessage<std::system_error>(HasSubstr("No space left")));
}

TEST_F(Timeline, MemoryStaysFlat) {
    TimelineWriter writer("/dev/null", {});
    record_sends(writer, 0, 65'000);
    const std::size_t early = mallinfo2().uordblks;
    record_sends(writer, 65'000, 650'000);
    EXPECT_LT(mallinfo2().uordblks, early + early / 2);
}

}  // namespace
}  // namespace hcasim::trace
