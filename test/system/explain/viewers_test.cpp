// The files, as the programs that they are meant for see them.
#include <set>

#include "test/system/explain/common.h"

namespace hcasim::test {
namespace {

class Viewers : public Outputs {
protected:
    // One word for each packet that passes the filter. Wireshark takes short sends for broken NFS otherwise.
    Command packets(const std::string& filter, const std::string& field) const {
        return words_of(program({"tshark", "-n", "--disable-protocol", "rpcordma", "-r", "p.pcap", "-Y",
                                 filter, "-T", "fields", "-e", field}));
    }

    // What inspector.html finds in r.html once Chromium has laid it out.
    Json inspect_report() const {
        program({"cp", INSPECTOR, "inspector.html"});
        const std::string page =
            program({"chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                     "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                     "--user-data-dir=browser", "--allow-file-access-from-files", "--dump-dom",
                     "file://" + directory_.file("inspector.html")});
        const std::size_t start = page.find("<pre>") + 5;
        return parse_json(page.substr(start, page.find("</pre>") - start));
    }
};

std::set<std::string> every_packet_opcode() {
    std::set<std::string> opcodes = {"22", "23", "100", "101"};  // with invalidate, and UD
    for (int opcode = 0; opcode <= 0x14; ++opcode) {
        opcodes.insert(std::to_string(opcode));
        opcodes.insert(std::to_string(opcode <= 0x0b ? 0x20 + opcode : opcode));  // UC
    }
    return opcodes;
}

TEST_F(Viewers, WiresharkDecodesEveryOpcodeANakAndARetransmission) {
    guest("--pcap p.pcap", "every_opcode");
    const Command opcodes = packets("infiniband", "infiniband.bth.opcode");
    EXPECT_EQ(std::set<std::string>(opcodes.begin(), opcodes.end()), every_packet_opcode());
    EXPECT_THAT(packets("_ws.malformed || _ws.expert.severity >= warning || !infiniband", "frame.number"),
                testing::IsEmpty());

    const Command refused = packets("infiniband.aeth.syndrome >= 0x20", "infiniband.bth.psn");
    ASSERT_GE(refused.size(), 2U);
    EXPECT_EQ(packets("infiniband.aeth.syndrome == 0x62", "infiniband.bth.psn"), Command{refused.back()});
    EXPECT_GE(
        packets("infiniband.bth.opcode == 4 && infiniband.bth.psn == " + refused.front(), "frame.number")
            .size(),
        2U);
}

TEST_F(Viewers, WiresharkFindsARequestByTheNameThatExplainGives) {
    const Json stats = stats_of("--pcap p.pcapng", "ib_send_lat -s 3000 -m 1024 -n 5");
    const std::string name = stats["slowest"]["request"].GetString();
    EXPECT_THAT(words_of(program({"tshark", "-n", "-r", "p.pcapng", "-Y", "frame.comment == \"" + name + "\"",
                                  "-T", "fields", "-e", "infiniband.bth.opcode"})),
                testing::ElementsAre("0", "1", "2", "17"));
}

TEST_F(Viewers, WiresharkShowsSimulatedTime) {
    const Json stats = stats_of("--pcap p.pcap", "ib_send_lat -s 2 -n 5");
    const Command times = packets("!_ws.malformed", "frame.time_epoch");
    ASSERT_EQ(times.size(), 20U);
    EXPECT_NEAR(std::stod(times.front()) * 1e6, stats["first_post_ps"].GetDouble() / 1e6 + 1, 1);
}

TEST_F(Viewers, ChromiumShowsEveryPartOfTheReport) {
    const Json stats = stats_of("--report r.html", "ib_send_lat -s 2 -n 20 -I 0");
    const Json page = inspect_report();
    EXPECT_STREQ(page["sections"].GetString(), "waterfall ladder latencies utilisation bytes chain threads");
    EXPECT_EQ(page["overflow"].GetInt(), 0);
    EXPECT_EQ(page["outside"].GetInt(), 0);
    EXPECT_EQ(page["steps"].GetUint(), stats["typical"]["path"].Size());
    EXPECT_NEAR(page["waterfall_end"].GetDouble(), 1, 0.01);
    EXPECT_STREQ(page["collisions"].GetString(), "");
    for (const char* label :
         {"post_send", "doorbell", "wqe_fetch", "gather", "SEND_ONLY", "ACK", "cqe_write", "poll"}) {
        EXPECT_THAT(page["ladder"].GetString(), HasSubstr(label));
    }
    for (const char* field :
         {"Send WQE", "opcode=0x0a SEND", "byte count=2", "opcode=0x04 RC SEND_ONLY", "pad bytes=2",
          "syndrome=0x1f ACK", "opcode=0x01 received SEND", "Sender's CQE"}) {
        EXPECT_THAT(page["fields"].GetString(), HasSubstr(field));
    }
}

TEST_F(Viewers, ACommandLineStaysTextInEveryOutput) {
    const std::string hostile =
        "</code><script>document.title=\"x\"</script><img src=x> &amp; $end \x1b[2J\n\xff";
    program(hcasim_command(words_of("run --trace t.json --stats s.json --report r.html --vcd w.vcd --") +
                           Command{EXPLAIN_GUEST, "timed_read", hostile + "'"}));
    const std::string shown = hostile.substr(0, hostile.find('\x1b')) + R"(\x1b[2J\x0a\xff\'')";

    const Json page = inspect_report();
    EXPECT_THAT(page["command"].GetString(), testing::EndsWith(shown));
    EXPECT_EQ(page["outside"].GetInt(), 0);
    EXPECT_THAT(hcasim("explain t.json"), HasSubstr(shown.substr(0, shown.find("\\xff")) + "\ufffd"));
    EXPECT_THAT(hcasim("explain t.json t.json"), Not(HasSubstr("\x1b")));
    for (const std::string& text : {directory_.read("s.json"), hcasim("explain t.json --json")}) {
        const Json stats = parse_json(text);
        EXPECT_EQ((stats["command_line"].End() - 1)->GetString(),
                  hostile.substr(0, hostile.size() - 1) + "\ufffd'");
        EXPECT_THAT(text, Not(HasSubstr("<")));
    }
    const std::string dump = directory_.read("w.vcd");
    EXPECT_EQ(dump.find("$end", dump.find("$comment")), dump.find("$end\n$timescale"));
}

}  // namespace
}  // namespace hcasim::test
