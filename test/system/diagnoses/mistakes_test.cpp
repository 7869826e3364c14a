// For each mistake: what the card does, and what hcasim adds.
#include <infiniband/verbs.h>

#include <cerrno>

#include "test/support/trace.h"
#include "test/system/diagnoses/mistaken.h"

namespace hcasim::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsSupersetOf;

struct Mistake {
    std::string name;
    std::optional<Figures> card;  // none for a hang
    std::string cause;
    std::string pattern;
    Command options{};
    std::size_t tellings = 1;  // a setback is told for each end that meets it
};

void PrintTo(const Mistake& mistake, std::ostream* stream) {  // NOLINT(readability-identifier-naming)
    *stream << mistake.name;
}

std::vector<Mistake> all_mistakes() {
    const auto status = [](int value) { return Figures{{"status", value}}; };
    const auto error = [](int value) { return Figures{{"error", value}}; };
    const std::nullopt_t hang = std::nullopt;
    const Figures full{{"error", ENOMEM}, {"beyond_grant", 0}};
    const Figures refused_access{{"status", IBV_WC_REM_ACCESS_ERR}, {"peer_event", IBV_EVENT_QP_ACCESS_ERR}};
    const Command stock{"--driver", "stock"};
    // The programs survive these refusals.
    const Command verbose{"--verbose"};
    return {
        {"never_signals", full, "never-signalled",
         "wr_id 77 on QP 0x1c8 on node 1 with ENOMEM: all 495 granted"},
        {"never_signals", full, "never-signalled", "all 495 granted slots hold unsignalled", stock},
        {"never_polls", full, "send-queue-full", "all 495 granted slots were in use"},
        {"retries_without_polling", hang, "send-queue-full", "no room; CQ 0x80 holds 495"},
        {"too_many_receives", error(ENOMEM), "receive-queue-full", "ibv_post_recv .* all 256 granted",
         verbose},
        {"too_many_sges", error(ENOMEM), "too-many-sges", "7 SGEs, and 6 were granted", verbose},
        {"too_many_sges", error(ENOMEM), "too-many-sges", "7 SGEs, and 6 were granted", stock + verbose},
        {"inline_too_long", error(ENOMEM), "inline-too-long", "89 inline bytes, and 88 were granted",
         verbose},
        {"inline_too_long", error(ENOMEM), "inline-too-long", "89 inline bytes, and 88 were granted",
         stock + verbose},

        {"rnr_retries", status(13), "rnr-retries", "receive queue of QP 0x48 on node 0 empty.* rnr_retry 3"},
        {"rnr_for_ever", hang, "no-receive",
         "receive queue of QP 0x48 on node 0 empty, and has been retried"},
        {"rnr_for_seconds", status(0), "no-receive", "retried for 50. ms"},
        {"rnr_stall", Figures{{"status", 0}, {"waited_ms", 655}}, "rnr-stall", "655 ms.*min_rnr_timer is 0"},
        {"datagram_before_receive", hang, "no-receive", "on node 0 empty, and was dropped"},

        {"assumes_lid_1", status(12), "wrong-lid",
         "request 4:sq:456:0 of QP 0x1c8 on node 1 went to LID 1, which no port has"},
        {"assumes_roce", status(12), "wrong-lid", "LID 0.*a GID is not enough"},
        {"assumes_equal_qpns", status(12), "wrong-qpn",
         "QP 0x1c8 on node 0, which does not exist.*own number"},
        {"assumes_equal_keys", status(10), "unknown-key", "keys differ between nodes"},
        {"answers_go_astray", status(12), "wrong-qpn", "the answer to .* went to QP 0x777 on node 1"},
        {"psn_ahead", status(12), "wrong-psn",
         "PSN 0x100, but QP 0x48 on node 0 still expects its first, 0x0"},
        {"psn_behind", status(0), "psn-behind", "before the 0x100 .* never delivered"},
        {"peer_in_init", status(12), "peer-not-ready", "QP 0x48 on node 0, which is in INIT"},
        {"sender_in_rtr", hang, "not-in-rts", "was given a request, but is in RTR"},
        {"no_timeout", hang, "no-timeout", "timeout 0"},
        {"other_mtu", status(9), "wrong-mtu", "MTU of 1024, but QP 0x48 on node 0 has 2048"},
        {"wrong_qkey", status(0), "wrong-qkey", "Q_Key 0x2222, and .* has 0x11111111"},

        {"short_receive", Figures{{"status", 9}, {"receiver_status", 1}}, "short-receive",
         "room for 64 bytes, but .* brought 100"},
        {"forgets_grh", Figures{{"status", 0}, {"receiver_status", 1}}, "no-room-for-grh",
         "room for 64 bytes, but .* brought 64, which needs 104"},
        {"long_datagram", status(1), "bad-length", "one packet"},

        {"stale_rkey", refused_access, "stale-key", "writes 16 bytes at 0x.* deregistered"},
        {"other_pd", refused_access, "wrong-pd", "4096 bytes at 0x.* another PD"},
        {"beyond_remote_region", refused_access, "outside-region",
         "16 bytes at 0x.*ffa .* 4096 bytes at 0x.*000"},
        {"read_only_region", refused_access, "missing-right", "lacks IBV_ACCESS_REMOTE_WRITE"},
        {"qp_lacks_right", status(9), "missing-qp-right", "lacks IBV_ACCESS_REMOTE_READ"},
        {"beyond_local_region", status(4), "outside-region", "reads 100 bytes .* lkey .* is 65536 bytes"},

        {"too_many_reads", status(9), "too-many-reads", "max_rd_atomic is 16, .* max_dest_rd_atomic 2"},
        {"read_depth_0", status(9), "too-many-reads", "max_dest_rd_atomic 0"},
        {"misaligned_atomic", status(9), "misaligned-atomic", "atomic on 0x.*004"},

        {"unmaps_buffer", Figures{{"status", 0}, {"arrived", 0}}, "unmapped-buffer",
         "request 4:sq:456:0 of QP 0x1c8 on node 1 wrote to the region .* on node 0 .65536 bytes"},
        {"frees_buffer", status(0), "unmapped-buffer", "read from the region .* on node 1 .4194304 bytes"},
        {"registers_64_mib",
         error(ENOMEM),
         "memlock",
         "65536 KiB more, .* limit is 8192 KiB",
         {"--verbose", "--set", "os.memlock=8MiB"},
         2},

        {"small_cq", hang, "cq-overrun",
         "made for 3 completions, was full when request [0-9]+:sq:[0-9]+:4 .*has overrun"},
        {"never_arms", hang, "cq-not-armed",
         "CQ 0x80 on node 1, which holds 1 completion and was never armed"},
        {"arms_once", hang, "cq-not-armed", "holds 1 completion and has not been armed since"},
        {"arms_without_polling", hang, "cq-not-drained", "holds 1 completion that its last event already"},
        {"arms_for_solicited", hang, "not-solicited", "holds 1 completion and is armed for solicited"},
        {"acknowledges_one_of_three", hang, "events-owed", "3 events read, 1 acknowledged, 2 owed"},

        {"wrong_mask", error(EINVAL), "wrong-attribute-mask",
         "INIT to RTR .* lacks IBV_QP_MIN_RNR_TIMER . IBV_QP_MAX_DEST_RD_ATOMIC, and must not have "
         "IBV_QP_SQ_PSN",
         verbose},
        {"skips_rtr", error(EINVAL), "bad-transition", "from INIT to RTS", verbose},
    };
}

class Mistakes : public testing::TestWithParam<Mistake> {};

TEST_P(Mistakes, FailAsOnTheCardAndAreExplained) {
    const Mistake& mistake = GetParam();
    // Slower polls make the trial of a spinning thread cheaper.
    const Outcome outcome =
        run_mistaken(mistake.name, mistake.card ? mistake.options : Command{"--set", "host.call_gap=1us"});
    if (mistake.card) {
        EXPECT_THAT(figures_of(outcome), IsSupersetOf(*mistake.card)) << outcome;
    } else {
        EXPECT_EQ(outcome.status, 124) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr("no thread can ever go on"));
    }
    EXPECT_EQ(causes_in(outcome), std::vector(mistake.tellings, mistake.cause)) << outcome;
    EXPECT_THAT(outcome.err, ContainsRegex(mistake.pattern));
}

INSTANTIATE_TEST_SUITE_P(Each, Mistakes, testing::ValuesIn(all_mistakes()), [](const auto& test) {
    return test.param.name +
           (test.param.options.size() > 1 && test.param.options[1] == "stock" ? "_stock" : "");
});

TEST(Mistake, IsPlacedOnItsNodeWhateverTheLid) {
    EXPECT_THAT(run_mistaken("stale_rkey", {"--set", "link.first_lid=2000"}).err,
                HasSubstr("request 2001:sq:456:0 of QP 0x1c8 on node 1"));
}

TEST(Mistake, AReusedBufferSendsWrongBytesAndOnlyStrictLooks) {
    const Outcome lax = run_mistaken("reuses_buffer");
    EXPECT_EQ(figures_of(lax).at("arrived"), 2);
    EXPECT_THAT(causes_in(lax), IsEmpty());

    for (const char* driver : {"hcasim", "stock"}) {
        const Outcome strict = run_mistaken("reuses_buffer", {"--strict", "--driver", driver});
        EXPECT_EQ(strict.status, 125) << strict;
        EXPECT_THAT(
            strict.err,
            ContainsRegex("buffer-reused.* request 4:sq:456:0 of QP 0x1c8 on node 1 .8 bytes .* changed"));
    }
}

// Long inline data is no mistake, so the timeline tells of it.
TEST(Mistake, TheTraceShowsThePathOfEachRequest) {
    const TemporaryDirectory directory;
    const std::string path = directory.path() + "/paths.json";
    const Outcome outcome = run_mistaken("three_paths", {"--trace", path});
    const Figures figures = figures_of(outcome);
    EXPECT_GT(figures.at("ns_209"), figures.at("ns_208") + 100);
    EXPECT_GT(figures.at("ns_500"), figures.at("ns_209") + 100);
    EXPECT_THAT(causes_in(outcome), IsEmpty());

    std::map<std::string, std::string> paths;
    for (const TraceEvent& event : load_trace(path).events) {
        for (const char* stage : {"blueflame", "doorbell", "wqe_fetch", "gather"}) {
            paths[event.request] += event.stage == stage ? event.stage + " " : "";
        }
    }
    std::vector<std::string> taken;
    for (const auto& [request, stages] : paths) {
        if (!stages.empty()) {
            taken.push_back(stages);
        }
    }
    EXPECT_THAT(taken,
                ElementsAre("blueflame ", "blueflame ", "doorbell wqe_fetch ", "doorbell wqe_fetch gather "));
}

TEST(Diagnoses, StrictFailsARunThatWouldPassAndQuietHidesTheWords) {
    const Outcome strict = run_mistaken("short_receive", {"--strict"});
    EXPECT_EQ(strict.status, 125) << strict;
    const Outcome quiet = run_mistaken("short_receive", {"--quiet"});
    EXPECT_EQ(quiet.status, 0);
    EXPECT_EQ(quiet.err, "");
    const Outcome both = run_mistaken("short_receive", {"--quiet", "--strict"});
    EXPECT_EQ(both.status, 125);
    EXPECT_EQ(both.err, "hcasim: --strict fails this run for 1 mistake\n");
}

TEST(Diagnoses, EachCauseIsToldOnce) {
    const std::string script = MISTAKEN " short_receive & sleep 1; hcasim node 1 -- " MISTAKEN
                                        " short_receive $(getent hosts node0 | cut -d' ' -f1); wait;";
    const Outcome outcome = run_shell(script + script);
    EXPECT_THAT(outcome.out, ContainsRegex("status 9.*status 9"));
    EXPECT_THAT(causes_in(outcome), ElementsAre("short-receive")) << outcome;
}

TEST(Diagnoses, StrictChangesNoTime) {
    const std::string line = "ib_send_bw -n 200 -s 512";
    EXPECT_EQ(perftest(line, {"--strict"}), perftest(line));
}

class CorrectPrograms : public testing::TestWithParam<std::string> {};

TEST_P(CorrectPrograms, GetNoDiagnosis) {
    Command command = words_of(GetParam());
    command.front() = command.front() == "mistaken" ? MISTAKEN : command.front();
    const Outcome outcome = run_hcasim(Command{"pair", "--strict", "--"} + command);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(causes_in(outcome), IsEmpty()) << outcome;
}

INSTANTIATE_TEST_SUITE_P(
    Each, CorrectPrograms,
    testing::Values("ib_send_lat -n 50 -s 230", "ib_write_lat -n 50 -s 1024", "ib_send_bw -n 500 -s 64 -b",
                    "ib_send_bw -n 500 -s 64 -c UD", "ib_read_bw -n 200 -s 8192", "ib_atomic_bw -n 200",
                    "ibv_rc_pingpong -n 50 -e", "ibv_ud_pingpong -n 50", "ibv_srq_pingpong -n 50",
                    "mistaken rnr_briefly", "mistaken fills_and_polls", "mistaken reuses_buffer_in_time",
                    "mistaken forwards_a_read", "mistaken registers_64_mib", "mistaken peer_sleeps_long"),
    name_after_line);

}  // namespace
}  // namespace hcasim::test
