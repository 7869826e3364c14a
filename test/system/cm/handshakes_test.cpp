// The right values are those of Linux 6.1's ucma.c, cma.c and cm.c.
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

Outcome run_case(const std::string& line, const std::string& options = "") {
    return run_hcasim(words_of("run --verbose " + options) + Command{"--", CONNECTIONS_GUEST} +
                      words_of(line));
}

void expect_event(const Outcome& outcome, int status, int waited_ms, const std::string& explanation) {
    const Figures figures = figures_of(outcome);
    EXPECT_EQ(figures.at("status"), status);
    // The messages and the creation of QPs take up to a millisecond, beside the time-outs.
    EXPECT_THAT(figures.at("waited_ms"), testing::AnyOf(waited_ms, waited_ms + 1));
    EXPECT_THAT(outcome.err, HasSubstr(explanation));
}

constexpr int answer_ms = 4096;
constexpr int active_answer_ms = answer_ms + 2 * 1024;
constexpr int patient_answer_ms = 65536 + 2048;

TEST(CmTimeout, OfARequestThatIsNeverAccepted) {
    expect_event(run_case("never_accepted"), -ETIMEDOUT, active_answer_ms + 15 * patient_answer_ms,
                 "called neither rdma_accept nor rdma_reject");
}

TEST(CmTimeout, OfAReplyThatIsNeverRead) {
    expect_event(run_case("never_confirmed"), -ETIMEDOUT, answer_ms + 15 * patient_answer_ms,
                 "did not call rdma_get_cm_event");
}

TEST(CmTimeout, OfALookup) {
    expect_event(run_case("never_answered"), -ETIMEDOUT, 16 * answer_ms, "gave up on its SIDR_REQ");
}

TEST(CmTimeout, OfADisconnection) {
    expect_event(run_case("never_parted active"), -ETIMEDOUT, 16 * active_answer_ms,
                 "neither rdma_disconnect");
    expect_event(run_case("never_parted passive"), -ETIMEDOUT, 16 * answer_ms, "gave up on its DREQ");
}

TEST(CmTimeout, OfARequestThatIsLost) {
    expect_event(run_case("never_delivered", "--fault drop=1"), -ETIMEDOUT, 16 * active_answer_ms,
                 "it was lost");
}

TEST(CmTimeout, SparesEndsThatAreOnlySlow) {
    const Outcome outcome = run_case("slow_ends");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("[")));
}

TEST(CmTimeout, OfAnAddressBehindAPortThatIsDown) {
    expect_event(run_case("peer_is_down", "--fault port-down=1ms,node=1"), -ETIMEDOUT, 2500,
                 "the port of node 1 is down");
    EXPECT_EQ(figures_of(run_case("peer_is_down briefly", "--fault port-down=1ms,for=1500ms,node=1"))
                  .at("waited_ms"),
              2000);
}

TEST(CmTimeout, OfARouteFromAPortThatIsDown) {
    expect_event(run_case("own_port_is_down", "--fault port-down=500ms"), -ETIMEDOUT, 300,
                 "the port is down");
}

TEST(CmHandshake, CrossedDisconnectionsReachTimewaitOnlyAfterAnotherCall) {
    EXPECT_EQ(figures_of(run_case("crossed_disconnects")).at("waited_ms"), 2048);
}

TEST(CmHandshake, AFailedAcceptRejects) {
    expect_event(run_case("failed_accept"), 28, 0, "rdma_accept failed, as private_data_len is 200");
}

TEST(CmHandshake, AFullBacklogRejectsALookup) {
    expect_event(run_case("lookup_beyond_backlog"), 2, 0, "backlog of 1 is full");
}

TEST(CmHandshake, AQpThatIsOfferedTwiceEndsItsFirstConnection) {
    expect_event(run_case("stale_request"), 10, 0, "its qp_num 0x1001 is that of an earlier connection");
    expect_event(run_case("stale_reply"), 10, 0, "its qp_num 0x1001 is that of an earlier connection");
}

// The letters are request, response (p), established, disconnected, timewait and unreachable.
TEST(CmHandshake, EveryIdComesToALawfulEndUnderLoss) {
    for (const std::string seed : {"1", "2", "3"}) {
        Figures lives = figures_of(run_case("lossy", "--fault drop=0.6 --seed " + seed));
        EXPECT_THAT(lives,
                    testing::Each(testing::Key(testing::AnyOf("pdt", "u", "qedt", "qdt", "qe", "qu"))));
        EXPECT_EQ(lives["pdt"] + lives["u"], 40);
        EXPECT_GT(lives["qedt"], 0);
        EXPECT_GT(lives["qdt"], 0) << "a disconnection overtakes a lost confirmation";
    }
}

TEST(CmHandshake, ConnectsByGid) {
    for (const std::string profile : {"cx3-qdr", "cx3-roce"}) {
        expect_event(run_case("by_gid", "--profile " + profile), 28, 0, "first byte of private_data");
    }
}

TEST(CmOptions, ReachThePeerOnlyOverEthernet) {
    EXPECT_EQ(figures_of(run_case("options")),
              (Figures{{"active_timeout", 8}, {"passive_timeout", 19}, {"traffic_class", 0}}));
    EXPECT_EQ(figures_of(run_case("options", "--profile cx3-roce")),
              (Figures{{"active_timeout", 8}, {"passive_timeout", 15}, {"traffic_class", 32}}));
}

TEST(CmOptions, AProgramsOwnPathIsUsed) {
    EXPECT_EQ(figures_of(run_case("own_path")), (Figures{{"mtu", 2}, {"sl", 3}, {"timeout", 20}}));
}

TEST(CmChannel, ServesThreadsThatRaceTheLibrarysProbe) {
    const Outcome outcome = run_case("racing_threads");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("rdma_")));
}

TEST(CmChannel, ServesTheOlderCommandsAndRefusesMalformedOnes) {
    EXPECT_EQ(figures_of(run_case("raw_commands")), (Figures{{"resolved", 0},
                                                             {"joined", 12},
                                                             {"routed", 2},
                                                             {"unknown_command", EINVAL},
                                                             {"get_option", ENOSYS},
                                                             {"unknown_query", ENOSYS},
                                                             {"no_room", ENOSPC},
                                                             {"no_such_id", ENOENT},
                                                             {"other_channel", EINVAL}}));
}

TEST(CmChannel, RefusesAChildOfForkButNotAThread) {
    const Outcome outcome = run_case("forked");
    EXPECT_EQ(figures_of(outcome).at("child"), EACCES);
    EXPECT_THAT(outcome.err, HasSubstr("a child of fork cannot use it"));
}

TEST(CmChannel, RefusesNewCredentials) {
    const Outcome outcome = run_case("new_credentials");
    EXPECT_EQ(figures_of(outcome), (Figures{{"old_channel", EACCES}, {"new_channel", 0}}));
    EXPECT_THAT(outcome.err, HasSubstr("as by setuid"));
}

TEST(CmChannel, ReportsTheRemovalOfAnAdapterThatFails) {
    const Outcome outcome = run_case("removal", "--fault fatal=1s");
    EXPECT_EQ(figures_of(outcome), (Figures{{"disconnect", ENXIO}, {"resolve", ENODEV}}));
    EXPECT_THAT(outcome.err, HasSubstr("[cm-device-removed]"));
}

TEST(CmChannel, ExplainsAWaitForAnAcknowledgement) {
    for (const std::string call : {"rdma_destroy_id", "rdma_migrate_id", "rdma_leave_multicast"}) {
        const Outcome outcome = run_hcasim({"run", "--", CONNECTIONS_GUEST, "unacknowledged", call});
        EXPECT_NE(outcome.status, 0);
        EXPECT_THAT(outcome.err, HasSubstr(call + " waits for an event that was not acknowledged"));
    }
}

}  // namespace
}  // namespace hcasim::test
