// The samples imitate perftest's layouts. Their figures are made up.
#include "tools/calibrate/readers.h"

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "hcasim/error.h"
#include "model/config/text.h"
#include "test/support/temporary_directory.h"
#include "tools/calibrate/saved_text.h"

namespace hcasim::calibrate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr const char* session = R"(user@rack1:~$ ib_send_lat -a -I 64 rack2
---------------------------------------------------------------------------------------
                    Send Latency Test
 Dual-port       : OFF		Device         : mlx4_0
 Number of qps   : 1		Transport type : IB
 Connection type : RC		Using SRQ      : OFF
 TX depth        : 1
 Mtu             : 2048[B]
 Link type       : IB
 Max inline data : 64[B]
 Data ex. method : Ethernet
---------------------------------------------------------------------------------------
 local address: LID 0x04 QPN 0x01c8 PSN 0xfd096e
---------------------------------------------------------------------------------------
 #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec]
 2       1000          1.00           9.00         1.25     	       1.30        	0.10   		2.00    		9.00
Conflicting CPU frequency values detected: 1200.000000 != 2400.000000. CPU Frequency is not max.
 4       1000          1.00           9.00         1.50     	       1.60        	0.10   		2.00    		9.00
---------------------------------------------------------------------------------------
user@rack1:~$ ./next
2 3 jobs left
------------------------------------------------------------------
                    RDMA_Write BW Test
Number of qps   : 2
Inline data is used up to 1 bytes message
Connection type : RC
TX depth        : 300
Mtu : 1024B
------------------------------------------------------------------
 #bytes #iterations    BW peak[MB/sec]    BW average[MB/sec]
  65536        5000            3100.00               3000.00
------------------------------------------------------------------
)";

constexpr const char* table =
    "tool,mtu,bytes,value,unit\nib_read_lat,2048,2,1.5,us\nib_send_bw,,4096,3000,MiB/s\n";

Reading read_text(const std::string& text) {
    const test::TemporaryDirectory directory;
    return read_measurements({directory.write("saved.txt", text)});
}

config::Names points_in(const std::string& text) {
    config::Names points;
    for (const Measurement& point : read_text(text).points) {
        std::ostringstream line;
        line << point.test() << ": " << point.bytes << " B, " << point.value << " " << name_of(point.metric);
        points.push_back(line.str());
    }
    return points;
}

std::string refusal_of(const std::string& text) {
    try {
        read_text(text);
    } catch (const config::Error& error) {
        return error.what();
    }
    return "it was accepted";
}

std::string with(std::string text, const std::string& from, const std::string& to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

TEST(SavedOutput, HoldsSeveralRunsOfSeveralVersions) {
    EXPECT_THAT(points_in(session),
                ElementsAre("ib_send_lat -I 64 -m 2048: 2 B, 1.25 t_typical",
                            "ib_send_lat -I 64 -m 2048: 4 B, 1.5 t_typical",
                            "ib_write_bw -I 1 -m 1024 -q 2 -t 300: 65536 B, 3000 bw_avg"));
}

TEST(SavedOutput, ReadsTheSameHoweverItWasSaved) {
    std::string utf16 = "\xff\xfe";
    for (const char character : with(session, "\n", "\r\n")) {
        utf16 += {character, '\0'};
    }
    for (const std::string& variant :
         {"\xef\xbb\xbf" + std::string(session), with(session, "\n", "\r\n"), with(session, "\n", "\r"),
          utf16, with(session, "\n", "\n\n"), with(session, "\n", "\n> "),
          with(session, "\n", "\x1b[0m\n\x1b[1;32m"), with(session, "  ", " \u00a0"),
          with(session, "  ", " \xa0"), with(session, "usec", "us"), with(session, "[usec]", " [\u00b5s]"),
          with(session, "MB/sec", "MiB/sec"), with(session, "MB/sec", "MB/s"), with(session, "1.25", "1,25"),
          with(with(session, "average[MB/sec]", "average[Gb/sec]"), "3000.00", "25.165824"),
          std::string(session) + session}) {
        EXPECT_EQ(points_in(variant), points_in(session)) << variant;
    }
}

TEST(SavedOutput, TakesTheMedianOfRepeatedRuns) {
    EXPECT_THAT(points_in(with(session, "1.25", "7.00") + session + with(session, "1.25", "1.35")).front(),
                HasSubstr(" 1.35 "));
}

TEST(SavedOutput, TheCommandStandsInForAMissingTitle) {
    EXPECT_THAT(points_in("$ ib_read_lat -D 5 peer\n #bytes #iterations t_avg[usec] tps average\n 2 2000000 "
                          "2.50 400000.00\n"),
                ElementsAre("ib_read_lat: 2 B, 2.5 t_avg"));
}

TEST(SavedOutput, TheMessageRateStandsInForACoarseBandwidth) {
    EXPECT_THAT(
        points_in("Send BW Test\n #bytes #iterations BW peak[Gb/sec] BW average[Gb/sec] MsgRate[Mpps]\n"
                  " 2 1000 0.13 0.13 8.388608\n"),
        ElementsAre("ib_send_bw: 2 B, 16 bw_avg"));
}

TEST(SavedOutput, SaysWhichRunsItLeavesOut) {
    const Reading reading = read_text(with(session, " Connection type : RC", " Connection type : DC"));
    EXPECT_EQ(reading.points.size(), 1U);
    EXPECT_THAT(reading.remarks,
                ElementsAre(HasSubstr(
                    "saved.txt:15: left out this run of ib_send_lat, as its connection type is not")));
}

TEST(SavedOutput, SuggestsAProfileByTheDeviceAndTheLink) {
    const auto profile_for = [](const std::string& device, const std::string& link) {
        return read_text(
                   "Send Latency Test\n Device : " + device + "\n Link type : " + link +
                   "\n #bytes #iterations t_min[usec] t_max[usec] t_typical[usec]\n 2 1000 1.0 1.2 1.1\n")
            .points.at(0)
            .likeliest_profile();
    };
    EXPECT_EQ(profile_for("mlx4_0", "IB"), "cx3-qdr");
    EXPECT_EQ(profile_for("mlx4_0", "Ethernet"), "cx3-roce");
    EXPECT_EQ(profile_for("mlx5_1", "IB"), "cx5-edr");
    EXPECT_EQ(profile_for("mlx5_bond_0", "Ethernet"), "cx5-roce");
}

TEST(SavedOutput, SaysWhichRowsItLeavesOut) {
    for (const auto& [from, to, remark] : std::vector<std::array<std::string, 3>>{
             {"1.25", "-1.25", "saved.txt:16: t_typical: '-1.25' is out of range; left out this row"},
             {"1.25", "inf", "saved.txt:16: t_typical: 'inf' is not a number; left out"},
             {"1.25", "0.00", "saved.txt:16: t_typical is zero; left out"},
             {"3000.00", "", "saved.txt:31: the row has 3 columns"}}) {
        const Reading reading = read_text(with(session, from, to));
        EXPECT_EQ(reading.points.size(), 2U);
        EXPECT_THAT(reading.remarks, ElementsAre(HasSubstr(remark)));
    }
    EXPECT_THAT(refusal_of("Send BW Test\n #bytes #iterations BW average[MB/sec]\n 2 1000 0.00\n"),
                HasSubstr("is zero; left out this row, and the file holds no other results"));
}

TEST(SavedOutput, KeepsAdaptersApart) {
    const Reading reading = read_text(session + with(with(session, "mlx4_0", "mlx5_1"), "1.25", "0.75"));
    ASSERT_EQ(reading.points.size(), 5U);
    EXPECT_EQ(reading.points[0].value, 1.25);
    EXPECT_EQ(reading.points[3].value, 0.75);
    EXPECT_THAT(reading.points[3].source, testing::EndsWith("saved.txt on mlx5_1"));
    EXPECT_THAT(reading.remarks, ElementsAre(HasSubstr("different adapters (mlx4_0, mlx5_1)")));
}

TEST(SavedOutput, DoubtsRepeatsThatDisagree) {
    EXPECT_THAT(read_text(session + with(session, "3000.00", "6000.00")).remarks,
                ElementsAre(HasSubstr("range from 3000.00 to 6000.00 MiB/s")));
}

TEST(SavedOutput, KeepsALoopbackApart) {
    const auto with_peer = [](const std::string& lid) {
        return with(session, "0xfd096e\n", "0xfd096e\n remote address: LID " + lid + " QPN 0x01c9\n");
    };
    EXPECT_THAT(read_text(with_peer("0x05")).remarks, ElementsAre());
    const Reading reading = read_text(with_peer("0x05") + with_peer("0x0004"));
    ASSERT_EQ(reading.points.size(), 5U);
    EXPECT_TRUE(reading.points[3].is_loopback);
    EXPECT_THAT(reading.remarks, ElementsAre(HasSubstr("this run of ib_send_lat was a loopback")));
}

TEST(SavedOutput, RefusesWithFileLineAndCause) {
    EXPECT_THAT(refusal_of(with(session, "t_typical[usec]", "t_typical")),
                HasSubstr("saved.txt:15: the unit is missing"));
    EXPECT_THAT(refusal_of(with(session, "MB/sec", "usec")), HasSubstr("saved.txt:30: "));
    EXPECT_THAT(refusal_of(with(session, "2048[B]", "9000[B]")),
                HasSubstr("saved.txt:8: mtu: '9000' is not a number from"));
    EXPECT_THAT(refusal_of("\n #bytes #iterations t_typical[usec]\n"),
                HasSubstr("saved.txt:2: nothing says which test"));
    EXPECT_THAT(refusal_of(""), HasSubstr("saved.txt: found no results"));
}

TEST(PointTable, ReadsTheSameHoweverItWasSaved) {
    EXPECT_THAT(points_in(table),
                ElementsAre("ib_read_lat -m 2048: 2 B, 1.5 t_typical", "ib_send_bw: 4096 B, 3000 bw_avg"));
    for (const std::string& variant :
         {"\xef\xbb\xbf" + with(table, "\n", "\r\n"), with(with(table, ",", ";"), "1.5", "1,5"),
          with(table, ",", "\t"), with(table, "1.5,us", "\"1500\", nsec"),
          with(table, "4096,3000,MiB/s", "4KiB,0.768,Mpps"),
          "Our rack\n\n" + with(table, "tool", "Tool") + ",,,,\n"}) {
        EXPECT_EQ(points_in(variant), points_in(table)) << variant;
    }
}

TEST(PointTable, RefusesWithFileLineAndCause) {
    EXPECT_THAT(refusal_of(with(table, ",us", ",")), HasSubstr("saved.txt:2: the unit is missing"));
    EXPECT_THAT(refusal_of(with(table, "mtu", "mut")),
                HasSubstr("saved.txt:1: unknown column 'mut'; did you mean 'mtu'?"));
    EXPECT_THAT(refusal_of(with(table, "ib_send_bw", "/bin/sh")), HasSubstr("saved.txt:3: unknown tool"));
    EXPECT_THAT(refusal_of(with(table, "4096", "0")),
                HasSubstr("saved.txt:3: bytes: '0' is not a whole number from"));
    EXPECT_THAT(refusal_of(with(table, "3000", "\"3,000\"")),
                HasSubstr("saved.txt:3: value: '3,000' is not"));
}

TEST(Readers, DamagedTextGivesSensiblePointsOrARefusal) {
    std::mt19937 random(4);
    const std::string_view likely = "\n\t ,.:[]()\"#-0159e\x1b\xff";
    int accepted = 0;
    for (int round = 0; round < 1000; ++round) {
        std::string text = round % 2 == 0 ? session : table;
        for (int edit = 0; edit < 3; ++edit) {
            text.replace(random() % text.size(), random() % 3, random() % 2,
                         likely[random() % likely.size()]);
        }
        try {
            const std::vector<std::string> lines = clean_lines(text);
            for (const Measurement& point : is_point_table(lines) ? read_point_table(lines, "f")
                                                                  : read_perftest_output(lines, "f").points) {
                EXPECT_TRUE(point.value > 0 && point.bytes > 0 && point.bytes <= largest_message) << text;
                ++accepted;
            }
        } catch (const config::Error& error) {
            EXPECT_THAT(error.what(), testing::StartsWith("f:"));
        }
    }
    EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace hcasim::calibrate
