// What every subcommand does about files that are too large, too deep, or named twice.
#include <algorithm>
#include <filesystem>

#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

class UsersFiles : public testing::Test {
protected:
    void SetUp() override {
        for (const auto& [name, text] : precious_) {
            directory_.write(name, text);
        }
        std::filesystem::create_symlink("base.toml", directory_.file("soft"));
        std::filesystem::create_hard_link(directory_.file("base.toml"), directory_.file("hard"));
        std::filesystem::create_symlink("new", directory_.file("dangling"));
    }

    void TearDown() override {
        for (const auto& [name, text] : precious_) {
            EXPECT_EQ(directory_.read(name), text);
        }
        EXPECT_FALSE(std::filesystem::exists(directory_.file("new")));
    }

    Outcome shell(const std::string& line) const {
        return run_program({"sh", "-c", line}, {{}, directory_.path(), {}});
    }

    void expect_refusal(const std::string& line, const std::string& complaint) const {
        const Outcome outcome = shell(line);
        EXPECT_EQ(outcome.status, 125) << line;
        EXPECT_THAT(outcome.err.substr(0, 1000), HasSubstr(complaint)) << line;
        EXPECT_LT(outcome.err.size(), 400U) << line;
        EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << line;
    }

    static std::string repeated(const std::string& piece, int times) {
        std::string text;
        for (int count = 0; count < times; ++count) {
            text += piece;
        }
        return text;
    }

    TemporaryDirectory directory_;
    const std::vector<std::pair<std::string, std::string>> precious_{
        {"base.toml", "format = 1\n"},
        {"q.toml", "extends = 'base.toml'\n"},
        {"job.sh", "true\n"},
        {"points.csv", "tool,bytes,value,unit\nib_read_lat,2,2,us\n"}};
};

TEST_F(UsersFiles, NoOutputOverwritesAnInputOrAnotherOutput) {
    for (const std::string line : {
             "run --profile q.toml --trace q.toml -- true",
             "pair --profile q.toml --stats ./base.toml -- true",
             "mpi --profile q.toml --pcap soft -- true",
             "scenario kernel-vs-user --profile q.toml --vcd hard",
             "run --trace dangling --report $PWD/new -- true",
             "run --trace job.sh -- sh ./job.sh",
             "pair --trace job.sh --server 'sh job.sh' --client true",
             "run --trace job.sh -- sh < job.sh",
             "run --trace job.sh -- true >> job.sh",
             "validate --profile q.toml --plot soft points.csv",
             "validate --plot points.csv - < points.csv",
             "calibrate --profile q.toml --output q.toml points.csv",
             "sweep --csv new --plot dangling run true",
             "sweep --csv hard run --profile q.toml true",
             "sweep --csv new run --trace new true",
             "sweep --save q.toml run --profile q.toml true",
             "sweep --vary n=1,2 run --trace new echo {n}",
             "sweep --vary n=base,q run --profile q.toml --trace {n}.toml true",
         }) {
        expect_refusal("hcasim " + line, "names the same file as");
    }
}

TEST_F(UsersFiles, DevicesAndDescriptorsMayBeShared) {
    EXPECT_EQ(shell("hcasim run --trace /dev/null --pcap /dev/null --stats /dev/stdout -- true > out").status,
              0);
    EXPECT_THAT(directory_.read("out"), HasSubstr("\"format\""));
}

TEST_F(UsersFiles, AnEndlessFileIsRefused) {
    for (const std::string command : {"profile", "validate", "calibrate"}) {
        expect_refusal("hcasim " + command + " /dev/zero", "MiB or more, it is too large");
        expect_refusal("hcasim " + command + " /tmp", "Is a directory");
    }
    expect_refusal("hcasim explain /dev/zero", "is not a trace");
    expect_refusal("hcasim explain /tmp", "Is a directory");
    expect_refusal("yes '' | hcasim explain /dev/stdin", "8 MiB without the end of an event");
    expect_refusal(R"((printf '{"'; yes | tr -d '\n') | hcasim explain /dev/stdin)", "8 MiB without the end");

    const std::string result = "$(hcasim sweep --print . run true | sed 's/.*--save=//; s/ .*//')";
    expect_refusal("ln -s /dev/zero " + result + " && hcasim sweep --merge . run true", "too large");
}

TEST_F(UsersFiles, MeasurementsHaveLimits) {
    directory_.write("wide", "\n" + std::string(70'000, 'x'));
    expect_refusal("hcasim validate wide", "wide:2: the line is longer than 64 KiB");
    directory_.write("long", std::string(1'000'001, '\n'));
    expect_refusal("hcasim validate long", "more than 1000000 lines");
    expect_refusal("(echo tool,bytes,value,unit; seq -f 'ib_send_lat,%g,1,us' 10001) | hcasim validate -",
                   "more than 10000 different points");
}

TEST_F(UsersFiles, ADeepProfileIsRefused) {
    const std::string key = repeated("a.", 100'000) + "a";
    for (const std::string& text :
         {key + " = 1", "[" + key + "]", "[[" + key + "]]", "a = {" + key + " = 1}",
          repeated("'a' . ", 50'000) + "a = 1", R"(a = {b = """x"""", )" + key + " = 1}",
          R"(a = {b = '\', )" + key + " = 1}", "a = " + repeated("[\n", 1000),
          "a = " + repeated("{a=", 1000)}) {
        directory_.write("deep.toml", text);
        expect_refusal("hcasim profile deep.toml", "nested more than 16 deep");
    }
    const std::string dots = repeated(".[", 100);
    directory_.write("flat.toml", "# " + dots + "\ndescription = \"\\\"" + dots + "\"\n");
    EXPECT_EQ(shell("hcasim profile flat.toml").status, 0);
}

TEST_F(UsersFiles, AnErrorQuotesPartOfOneLine) {
    const std::string word(20'000, 'x');
    for (const std::string& text : {word + " = 1", "format = '" + word + "'", "extends = './" + word + "'",
                                    "pcie.latency = '" + word + "'", "link.rate = '" + word + "'"}) {
        directory_.write("wordy.toml", text);
        expect_refusal("hcasim profile wordy.toml", "xxx...");
    }
    directory_.write("wordy.toml", R"(link.rate = "one\ntwo")");
    expect_refusal("hcasim profile wordy.toml", "'one...'");
    for (const std::string& row :
         {word + ",2,2,us", "ib_read_lat," + word + ",2,us", "ib_read_lat,2," + word + ",us",
          "ib_read_lat,2,2," + word, "ib_read_lat,2,2,us," + word}) {
        directory_.write("wordy.csv", "tool,bytes,value,unit,metric\n" + row);
        expect_refusal("hcasim validate wordy.csv", "xxx...");
    }
}

}  // namespace
}  // namespace hcasim::test
