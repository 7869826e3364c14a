// `hcasim sweep`: its grid, its table and plot, and runs that others start.
#include <csignal>
#include <cstdio>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "test/system/programs/common.h"
#include "tools/common/scale.h"
#include "tools/sweep/plot.h"

namespace hcasim::test {
namespace {

using sweep::parse_axis;
using testing::ElementsAre;
using testing::Pair;

Outcome sweep_in(const TemporaryDirectory& directory, const Command& arguments) {
    RunOptions options;
    options.directory = directory.path();
    return run_hcasim(Command{"sweep"} + arguments, options);
}

Outcome shell_in(const TemporaryDirectory& directory, const std::string& script) {
    RunOptions options;
    options.directory = directory.path();
    return run_program({"sh", "-c", script}, options);
}

TEST(SweepGrid, ReadsListsAndRanges) {
    EXPECT_THAT(parse_axis("n=1..3,8..40x2,a\\,b,,../c").values,
                ElementsAre("1", "2", "3", "8", "16", "32", "a,b", "", "../c"));
    EXPECT_THAT(parse_axis("pcie.latency=0ns..250ns+100ns").values, ElementsAre("0ns", "100ns", "200ns"));
    EXPECT_EQ(parse_axis("n=1..9223372036854775807x2").values.size(), 63);
    for (const char* wrong :
         {"n", "n=", "=1", "a b=1", "n=3..1", "n=0..8x2", "n=1..8x1", "n=1..8+0", "n=1ns..2us", "n=1..",
          "n=0.5..2", "n=1,1", "hca.bluflame=true", "pcie.lanes=99"}) {
        EXPECT_THROW(parse_axis(wrong), config::Error) << wrong;
    }
}

TEST(SweepGrid, SetsParametersAndFillsPlaceholdersOnce) {
    const auto runs = sweep::expand({parse_axis("pcie.lanes=4,8"), parse_axis("a=,{pcie.lanes}")},
                                    {"pair", "--", "x", "{a}", "{pcie.lanes}-{server}", ""});
    ASSERT_EQ(runs.size(), 4);
    EXPECT_THAT(runs[0].arguments, ElementsAre("pair", "--set", "pcie.lanes=4", "--", "x", "4-{server}", ""));
    EXPECT_THAT(runs[3].arguments,
                ElementsAre("pair", "--set", "pcie.lanes=8", "--", "x", "{pcie.lanes}", "8-{server}", ""));
}

TEST(SweepFigures, AreNamedNumbersAloneOnALine) {
    EXPECT_THAT(sweep::read_figures("a 1\nb: 2.5\nc=-3e2\na 4\nd 5 us\n6 7\ne nan\nf8\n"),
                ElementsAre(ElementsAre(Pair("a", 4), Pair("b", 2.5), Pair("c", -300))));
}

TEST(SweepFigures, ComeFromAnyTableOfPerftests) {
    const auto rows = sweep::read_figures(
        "RDMA_Write_imm BW Test\n Link type : Ethernet\n"
        " #bytes #iterations BW peak[MB/sec] BW average[MB/sec] MsgRate[Mpps]\n"
        " 1048576 5 3000.00 2000.00 0.002000\n 2097152 5 3000.00 2500.00 0.001250\n");
    ASSERT_EQ(rows.size(), 2);
    EXPECT_THAT(rows[0], ElementsAre(Pair("bytes", 1048576), Pair("bw_avg_mib_s", 2000),
                                     Pair("msg_rate_mpps", testing::DoubleEq(0.002))));
}

TEST(SweepChart, ChoosesItsScales) {
    EXPECT_DOUBLE_EQ(scale_of_settings({"0ns", "100ns", "400ns"}).places.at("100ns"), 0.25);
    EXPECT_DOUBLE_EQ(scale_of_settings({"2", "32", "512"}).places.at("32"), 0.5);
    EXPECT_DOUBLE_EQ(scale_of_settings({"sdr", "qdr", "sdr", "fdr"}).places.at("qdr"), 0.5);
    EXPECT_DOUBLE_EQ(scale_of_figures({"3", "9"}).places.at("3"), 0.3);
    EXPECT_DOUBLE_EQ(scale_of_figures({"1", "100", "10000"}).places.at("100"), 0.5);
    EXPECT_DOUBLE_EQ(scale_of_figures({"0"}).places.at("0"), 0.5);
}

TEST(Sweep, TabulatesWhatEachPairWouldPrint) {
    const TemporaryDirectory directory;
    const Outcome outcome =
        sweep_in(directory, words_of("--vary size=2,1024 --vary hca.blueflame=true,false --plot p.svg "
                                     "pair -- ib_send_lat -n 20 -s {size}"));
    ASSERT_EQ(outcome.status, 0) << outcome;
    const auto lines = config::split(outcome.out, '\n');
    ASSERT_EQ(lines.size(), 5);
    EXPECT_EQ(lines[0], "size,hca.blueflame,status,bytes,t_typical_us");
    EXPECT_THAT(lines[2], testing::StartsWith("2,false,0,2,"));
    EXPECT_EQ(std::stod(config::split(lines[2], ',').back()),
              perftest("ib_send_lat -n 20 -s 2", {"--set", "hca.blueflame=false"}).at("t_typical"));
    EXPECT_THAT(directory.read("p.svg"),
                testing::AllOf(HasSubstr(">t_typical_us<"), HasSubstr(">hca.blueflame=false<")));
}

TEST(Sweep, AFailedRunKeepsItsRowAndTheOthersGoOn) {
    const TemporaryDirectory directory;
    const Outcome outcome =
        sweep_in(directory, {"--vary", "n=3,0", "--jobs", "1", "run", "sh", "-c", "echo n 1{n}; exit {n}"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.out, "n,status,printed_n\n3,3,13\n0,0,10\n");
    EXPECT_THAT(outcome.err, HasSubstr("run 1, n=3: exited with status 3"));
}

const Command awkward_sweep = {"--vary",
                               "word=it's,$(touch hit) *,<a>&\"b\\,c\"",
                               "--vary",
                               "n=1,2",
                               "run",
                               "--",
                               "sh",
                               "-c",
                               "echo length ${#1}",
                               "sh",
                               "{word}{n}"};

TEST(Sweep, TextStaysTextInTheTableAndThePlot) {
    const TemporaryDirectory directory;
    const Outcome outcome = sweep_in(directory, Command{"--plot", "p.svg"} + awkward_sweep);
    EXPECT_THAT(outcome.out, HasSubstr("\n\"<a>&\"\"b,c\"\"\",2,0,10\n"));
    const Outcome parsed = shell_in(
        directory,
        "python3 -c 'import xml.etree.ElementTree as x; print(*x.parse(\"p.svg\").getroot().itertext())'");
    EXPECT_THAT(parsed.out, HasSubstr("<a>&\"b,c\"")) << parsed;
}

TEST(Sweep, PrintedCommandsInAnyOrderMergeToTheSameTable) {
    const TemporaryDirectory directory;
    directory.write("runs", sweep_in(directory, Command{"--print", "the results"} + awkward_sweep).out);
    const Command merge = Command{"--merge", "the results"} + awkward_sweep;
    EXPECT_THAT(sweep_in(directory, merge).err, HasSubstr("has no result of this sweep"));

    ASSERT_EQ(shell_in(directory, "sed 1d runs | tac | sh").status, 0);
    const Outcome partial = sweep_in(directory, merge);
    EXPECT_EQ(partial.status, 1);
    EXPECT_THAT(partial.out, HasSubstr("it's,1,missing,\nit's,2,0,5\n"));

    ASSERT_EQ(shell_in(directory, "sed -n 1p runs | sh").status, 0);
    EXPECT_EQ(sweep_in(directory, merge).out, sweep_in(directory, awkward_sweep).out);
    EXPECT_THAT(directory.entries(), ElementsAre("runs", "the results"));

    shell_in(directory, "truncate -s -1 'the results'/*");
    EXPECT_THAT(sweep_in(directory, merge).err, HasSubstr("is cut short"));
}

TEST(Sweep, GnuParallelRunsThePrintedCommands) {
    const TemporaryDirectory directory;
    directory.write("runs", sweep_in(directory, Command{"--print", "results"} + awkward_sweep).out);
    const Outcome outcome = shell_in(directory, "HOME=$PWD parallel --jobs 4 <runs");
    ASSERT_EQ(outcome.status, 0) << outcome;
    const Outcome merged = sweep_in(directory, Command{"--merge", "results"} + awkward_sweep);
    EXPECT_EQ(merged.status, 0) << merged;
    EXPECT_EQ(merged.out, sweep_in(directory, awkward_sweep).out);
}

TEST(Sweep, AnInterruptionKeepsTheRunsThatWereDone) {
    Process process(hcasim_command({"sweep", "--vary", "n=0,1,2", "--jobs", "1", "run", "--clock", "real",
                                    "sh", "-c", "echo x 5; echo done >&2; sleep {n}000"}));
    ASSERT_TRUE(process.wait_for_output("done"));
    process.signal(SIGTERM);
    const Outcome outcome = process.wait();
    EXPECT_EQ(outcome.status, 128 + SIGTERM);
    EXPECT_EQ(outcome.out, "n,status,x\n0,0,5\n1,missing,\n2,missing,\n");
}

TEST(Sweep, RefusesMistakesBeforeItRunsOrWrites) {
    const TemporaryDirectory directory;
    directory.write("old.csv", "precious");
    for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
             {"--vary n=1,2 touch {n}", "repeats `pair`, `run` or `launch`"},
             {"--vary n=1,2 run touch {m}", "put {n} into the command"},
             {"--vary n=1 --vary n=2 run touch {n}", "named 'n' already"},
             {"--vary pcie.lane=1 run touch x", "did you mean 'pcie.lanes'"},
             {"--vary pcie.lanes=1 run --set pcie.lanes=2 touch x", "both varied and --set"},
             {"--vary a=1..999 --vary b=1..999 run touch {a}{b}", "more than 100000 runs"},
             {"--plot no/p.svg run touch x", "cannot write no/p.svg"},
             {"--print d run touch x", "cannot be used with --csv"}}) {
        const Outcome outcome = sweep_in(directory, words_of("--csv old.csv " + line));
        EXPECT_EQ(outcome.status, 125) << line;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
    EXPECT_THAT(directory.entries(), ElementsAre("old.csv"));
    EXPECT_EQ(directory.read("old.csv"), "precious");
}

}  // namespace
}  // namespace hcasim::test
