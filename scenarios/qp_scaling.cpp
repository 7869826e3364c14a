// N processes on this host, each with a QP to each of N processes elsewhere.
#include <algorithm>

#include "crew.h"

namespace scenario::qp_scaling {
namespace {

const Story story{
    "qp-scaling",
    "Why does a server's rate collapse when it sends on many QPs, but not when it receives on them?",
    "Kalia, Kaminsky and Andersen, SIGCOMM 2014, on a ConnectX-3 with FDR.",
    "the size of the requester's cache and the rates with few QPs, which were fitted to the figures in "
    "brackets.",
    "the rates at the other numbers of QPs, and those of UD.",
    "the requester's cache has two ways, and a QP's waiting WQEs are lost with its context.",
    {}};

struct Kind {
    const char* name;
    const char* flow;
};

constexpr Kind kinds[] = {{"outbound", "transport=uc"},
                          {"inbound", "transport=uc direction=in"},
                          {"outbound-ud", "transport=ud verb=send"}};
constexpr int process_counts[] = {4, 8, 12, 16};
constexpr std::pair<const char*, double> published_rates[] = {
    {"outbound/64", 18.4}, {"outbound/256", 5.5}, {"inbound/256", 35.5}};

void run_variants(const Options& options, Report& report) {
    for (const Kind& kind : kinds) {
        std::vector<double> rates;
        for (const int processes : process_counts) {
            Flow flow(std::string(kind.flow) + " mesh=1 inline=1 signal=4 window=8");
            flow.processes = processes;
            flow.hosts = std::min(processes, static_cast<int>(options.hosts.size()));
            const int pairs = processes * processes;
            Variant& variant = report.add(kind.name + ('/' + std::to_string(pairs)));
            variant.metrics.set("pairs", pairs);
            variant.metrics.set("qps", flow.transport == "ud" ? processes : pairs);
            variant.metrics.set("mops", rates.emplace_back(measure_flow(options, flow)));
            for (const auto& [name, rate] : published_rates) {
                variant.published.set("mops", name == variant.name ? std::optional(rate) : std::nullopt);
            }
            variant.restates("pairs");
            variant.restates("qps");
            if (variant.published.find("mops") || variant.name == "outbound/16") {
                variant.restates("mops",
                                 {"hca.send_context_cache", "hca.receive_packet", "pcie.combined_line"});
            }
        }
        report.findings.push_back(
            "With the most pairs, `" + std::string(kind.name) + "` keeps " +
            rounded(100 * rates.back() / *std::max_element(rates.begin(), rates.end())) +
            "% of its best rate.");
    }
    const auto kept = [&](const std::string& kind) {
        return 100 * report[kind + "/256"]["mops"] / report[kind + "/16"]["mops"];
    };
    report.cause = sentence(kept("outbound") < 0.8 * kept("outbound-ud")
                                ? "It is the number of QPs that send: 256 of them keep {}% of the rate of "
                                  "16, while the same traffic on 16 UD QPs keeps {}%. To send, the adapter "
                                  "needs a QP's context and its WQE, and it holds those for only so many QPs."
                                : "Nothing collapses here: 256 QPs keep {}% of the rate of 16, and the same "
                                  "traffic on 16 UD QPs keeps {}%.",
                            {kept("outbound"), kept("outbound-ud")});
    report.prediction = sentence("With 144 peers, UD gives {} times the rate of connected QPs.",
                                 {report["outbound-ud/144"]["mops"] / report["outbound/144"]["mops"]});
    report.findings.emplace_back(
        "Each request is 32 bytes, inline, to a peer chosen at random. `qps` counts those of this host.");
    if (options.hosts.size() < 4) {
        report.findings.emplace_back(
            "With fewer than four other hosts, `inbound` shows their limits as senders, and not this "
            "host's.");
    }
}

}  // namespace
}  // namespace scenario::qp_scaling

int main(int argc, char** argv) {
    using namespace scenario::qp_scaling;
    return scenario::run_flow_scenario(argc, argv, story, run_variants);
}
