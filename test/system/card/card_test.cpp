// For each refusal on the data path: the statuses, every counter that moves, and the diagnosis.
#include "test/system/diagnoses/causes.h"
#include "test/system/programs/common.h"

namespace hcasim::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr int silence = -1;

Outcome run_on_two_adapters(const Command& words, const Command& options = {}) {
    return run_hcasim(Command{"run", "--set", "host.adapters=2", "--set", "host.compute=free"} + options +
                      Command{"--", PUNISHED} + words);
}

struct Punishment {
    std::string name;
    std::string figures;  // all that the program reports
    std::string cause{};  // none if the program is correct
    std::string pattern{};
    Command options{};
};

void PrintTo(const Punishment& punishment, std::ostream* stream) {  // NOLINT(readability-identifier-naming)
    *stream << punishment.name;
}

// The request's status, and the two counters of its completion.
std::string failed(int status, const std::string& counter) {
    return "status " + std::to_string(status) + " near.sq_num_wrfe 1 near.sq_num_" + counter + " 1 ";
}

std::string received(int status) {
    return "receiver_status " + std::to_string(status) + (status > 0 ? " far.rq_num_wrfe 1 " : " ");
}

// The first try and two more.
std::string unanswered() {
    return failed(12, "tree") + "near.sq_num_to 3 ";
}

std::vector<Punishment> wrong_paths() {
    const Command roce{"--profile", "cx3-roce"};
    const Command small_mtu{"--set", "link.mtu=2048B"};
    const std::string delivered = "status 0 " + received(0);
    const std::string dropped = "status 0 " + received(silence);
    const std::string unheard = "status -1 arrived 0 ";
    return {
        {"send_at_4096", delivered},
        {"send_at_4096", unanswered() + received(silence) + "near.port_xmit_discards 3", "mtu-over-port",
         "path MTU of 4096, and its packet of 4096 bytes is over the port's MTU of 1024", roce},
        {"short_send_at_4096", delivered, "", "", roce},
        {"read_at_4096", unanswered() + "far.port_xmit_discards 3 far.rq_num_dup 2", "mtu-over-port",
         "the answer to request [0-9]+:sq:[0-9]+:0 .* port's MTU of 2048", small_mtu},
        {"uc_send_at_4096", dropped + "near.port_xmit_discards 1", "mtu-over-port",
         "though the send succeeds", small_mtu},
        {"write_with_larger_mtu", failed(9, "rire") + "far.rq_num_rire 1", "wrong-mtu",
         "MTU of 1024, but QP 0x1c8 on node 0 has 512", roce},
        {"read_with_smaller_mtu", failed(7, "bre"), "wrong-mtu",
         "at its MTU of 512, but got 1024, as QP 0x1c8 on node 0 has 1024: status 7", roce},
        {"uc_send_with_smaller_mtu", dropped, "wrong-mtu", "MTU of 512, but .* has 1024: it is dropped"},
        {"datagram_of_1024", delivered, "", "", roce},
        {"datagram_of_1025", failed(1, "lle") + received(silence), "bad-length",
         "1025 bytes, over the port's MTU of 1024", roce},

        {"empty_pkey_at_sender", unanswered() + "far.bad_pkey_cntr 3", "wrong-pkey",
         "P_Key 0x0000 from pkey_index 5, and .* has 0xffff from pkey_index 0"},
        {"empty_pkey_at_both_ends", unanswered() + "far.bad_pkey_cntr 3", "wrong-pkey",
         "has 0x0000 from pkey_index 1"},
        {"empty_pkey_at_datagram_receiver", dropped + "far.bad_pkey_cntr 1", "wrong-pkey",
         "has 0x0000 from pkey_index 127"},
        {"other_qkey", dropped + "far.qkey_viol_cntr 1", "wrong-qkey", "has 0x7"},
        {"psn_ahead", unanswered() + "far.rq_num_oos 1 near.sq_num_oos 1", "wrong-psn", "PSN 0x9"},
        {"psn_behind", "status 0 far.rq_num_dup 1", "psn-behind", "before the 0x9"},
        {"qp_without_rights", failed(9, "rire") + "far.rq_num_rire 1", "missing-qp-right",
         "lacks IBV_ACCESS_REMOTE_WRITE"},

        {"post_in_reset", unheard, "not-in-rts", "the doorbell is lost"},
        {"post_in_init", unheard, "not-in-rts", "the doorbell is lost"},
        {"blueflame_in_rtr", unheard, "not-in-rts", "is in RTR"},
        {"post_in_rtr_and_flush", unheard + "later_status 5 near.sq_num_wrfe 1", "not-in-rts", "is in RTR"},
        {"post_and_reset_at_once", "status -1"},

        {"nine_reads_at_depth_8", "status 0", "too-many-reads",
         "one of 9 READs .* max_rd_atomic is 16, but .* max_dest_rd_atomic 8"},
        {"eight_reads_at_depth_8", "status 0"},
        {"fenced_reads_at_depth_8", "status 0"},

        {"time_to_give_up",
         "tenths_of_seconds 15 near.sq_num_wrfe 1 near.sq_num_tree 1 near.sq_num_to 3",
         "peer-not-ready",
         "in RESET",
         {"--profile", "cx2-qdr"}},
        {"write_after_a_second",
         unanswered() + "near.port_xmit_discards 3 near.link_downed 1 far.link_downed 1",
         "port-down",
         "status 12",
         {"--fault", "port-down=500ms"}},
    };
}

std::vector<Punishment> wrong_requests() {
    const std::string unbound = failed(6, "mwbe");
    const std::string not_invalidated = unanswered() + received(8) + "far.rq_num_rae 1";
    return {
        {"read_into_empty_sge", failed(2, "lqpoe"), "empty-sge", "a READ whose SGE 1 has length 0"},
        {"write_from_empty_sge", "status 0"},
        {"read_without_sges", "status 0"},
        {"inline_read", failed(2, "lqpoe"), "bad-opcode", "a READ with inline data"},
        {"read_on_uc", failed(2, "lqpoe"), "bad-opcode", "a READ, which its type of QP lacks"},
        {"handle_of_other_pd", failed(2, "lqpoe"), "wrong-pd", "handle is in PD 5, but its QP is in PD 4"},
        {"read_with_31_sges", failed(1, "lle"), "bad-length", "31 SGEs, over the max_sge_rd of 30"},
        {"long_message", failed(1, "lle"), "bad-length",
         "1073741825 bytes, over the max_msg_sz of 1073741824"},
        {"short_atomic", failed(1, "lle"), "bad-length", "an atomic with a buffer of 4 bytes"},

        {"wrong_lkey", failed(4, "lpe"), "unknown-key", "lkey 0x777"},
        {"wrong_rkey", failed(10, "rae") + "far.rq_num_rae 1", "unknown-key", "rkey 0x777"},
        {"wrong_rkey_with_immediate", failed(10, "rae") + received(8) + "far.rq_num_rae 1", "unknown-key",
         "rkey 0x777"},
        {"wrong_lkey_in_receive", failed(11, "roe") + received(4) + "far.rq_num_lpe 1", "unknown-key",
         "writes 8 bytes .* lkey 0x777"},
        {"short_receive", failed(9, "rire") + received(1) + "far.rq_num_lle 1", "short-receive",
         "room for 7 bytes"},
        {"no_receive", failed(13, "rree") + "near.sq_num_rnr 3 far.rq_num_rnr 3", "rnr-retries",
         "rnr_retry 2"},
        {"overrun", "near.num_cqovf 1", "cq-overrun", "made for 63 completions"},

        {"bind_without_right", unbound, "bad-bind", "lacks IBV_ACCESS_MW_BIND"},
        {"bind_to_read_only_region", unbound, "bad-bind", "lacks IBV_ACCESS_LOCAL_WRITE"},
        {"bind_beyond_region", unbound, "bad-bind", "range of 101 bytes .* which is 100 bytes"},
        {"bind_to_nothing", unbound, "bad-bind", "its length is 0"},
        {"bind_twice", unbound, "bad-bind", "still valid as 0x"},
        {"invalidate_through_other_qp", unbound, "bad-bind", "invalidates key .* bound to another QP"},
        {"invalidate_peers_region", not_invalidated, "bad-invalidate", "of the wrong kind"},
        {"invalidate_peers_old_key", not_invalidated, "bad-invalidate", "the valid key is 0x"},
    };
}

Figures figures_in(const std::string& text) {
    Figures figures;
    std::istringstream words(text);
    for (std::string name; words >> name;) {
        words >> figures[name];
    }
    return figures;
}

class Card : public testing::TestWithParam<Punishment> {};

TEST_P(Card, RefusesCountsAndExplains) {
    const Punishment& punishment = GetParam();
    const Outcome outcome = run_on_two_adapters({punishment.name}, punishment.options);
    EXPECT_EQ(figures_of(outcome), figures_in(punishment.figures)) << outcome;
    EXPECT_EQ(causes_in(outcome), words_of(punishment.cause)) << outcome;
    EXPECT_THAT(outcome.err, ContainsRegex(punishment.pattern));
}

std::string name_of_row(const testing::TestParamInfo<Punishment>& row) {
    return row.param.name + (row.param.options.empty() ? "" : "_" + row.param.options[0].substr(2));
}

INSTANTIATE_TEST_SUITE_P(Paths, Card, testing::ValuesIn(wrong_paths()), name_of_row);
INSTANTIATE_TEST_SUITE_P(Requests, Card, testing::ValuesIn(wrong_requests()), name_of_row);

TEST(CardSetbacks, PassStrictAndAreToldOnlyOnFailureOrRequest) {
    for (const auto& [name, cause] : {std::pair{"flush", "flushed"},
                                      {"dropped_datagram", "no-receive"},
                                      {"skipped_state", "bad-transition"}}) {
        const Outcome survived = run_on_two_adapters({name, "0"}, {"--strict"});
        EXPECT_EQ(survived.status, 0) << survived;
        EXPECT_THAT(causes_in(survived), IsEmpty());
        const Outcome verbose = run_on_two_adapters({name, "0"}, {"--strict", "--verbose"});
        EXPECT_EQ(verbose.status, 0) << verbose;
        EXPECT_THAT(causes_in(verbose), ElementsAre(cause));
        EXPECT_THAT(causes_in(run_on_two_adapters({name, "1"})), ElementsAre(cause));
    }
}

TEST(CardCounters, ADatagramWithoutAReceiveCounts) {
    EXPECT_EQ(figures_of(run_on_two_adapters({"dropped_datagram", "0"})),
              figures_in("status 0 far.rq_num_udsdprd 1"));
}

TEST(CardCounters, ThePortHasAllOfTheDevicesButTwo) {
    const Outcome outcome = run_shell(
        "mlx=/sys/class/infiniband/mlx4_0; ls $mlx/hw_counters | grep -c num_; ls $mlx/ports/1/hw_counters | "
        "grep -c num_; cat $mlx/ports/1/hw_counters/lifespan");
    EXPECT_EQ(outcome.out, "25\n23\n10\n") << outcome;
}

}  // namespace
}  // namespace hcasim::test
