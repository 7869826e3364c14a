// One small RDMA WRITE at a time, while other processes send large ones through the same two adapters.
#include "crew.h"

namespace scenario::noisy_neighbour {
namespace {

const Story story{"noisy-neighbour",
                  "What do other programs' large messages do to the latency of small ones?",
                  "Zhang, Tan, Stephens and Chowdhury, NSDI 2022, on a ConnectX-3 Pro with FDR. Their hosts "
                  "are about 250 ns quicker than those of cx3-fdr.",
                  "the quantum, which was fitted to the figures in brackets.",
                  "the latency beside other numbers of flows, and beside shorter messages.",
                  "QPs take turns in a fixed order, and small requests have no priority.",
                  {}};

struct Neighbours {
    const char* size;
    int bytes;
    int flows;
    std::optional<double> published_ns;
};

constexpr int megabyte = 1'000'000;
constexpr Neighbours all_neighbours[] = {{"1MB", megabyte, 0, 1300}, {"1MB", megabyte, 1, 2300},
                                         {"1MB", megabyte, 2, {}},   {"1MB", megabyte, 4, 10800},
                                         {"1MB", megabyte, 8, {}},   {"8KiB", 8192, 4, {}},
                                         {"2KiB", 2048, 4, {}}};

void run_variants(const Options& options, Report& report) {
    for (const Neighbours& neighbours : all_neighbours) {
        Flow flow("metric=latency inline=1 bytes=16 signal=1 window=1");
        flow.beside = neighbours.flows;
        flow.beside_bytes = neighbours.bytes;
        Variant& variant = report.add(
            neighbours.flows == 0 ? "alone" : neighbours.size + ('/' + std::to_string(neighbours.flows)));
        variant.metrics.set("flows", neighbours.flows);
        variant.metrics.set("latency_ns", 1000 * measure_flow(options, flow));
        variant.published.set("latency_ns", neighbours.published_ns);
        variant.restates("flows");
        if (neighbours.published_ns && neighbours.flows > 0) {
            variant.restates("latency_ns", {"hca.send_quantum"});
        }
    }
    const auto latency = [&](const char* name) { return report[name]["latency_ns"]; };
    report.findings = {
        "Latency is the mean from post to completion of a 16-byte inline WRITE. Each neighbour keeps one "
        "WRITE of the named size in flight."};
    const double for_each_flow = (latency("1MB/8") - latency("1MB/4")) / 4;
    report.cause = sentence(
        for_each_flow > latency("alone") / 2
            ? "Each further large flow adds {} ns to a latency of {} ns. The adapter serves the QPs that "
              "have work in turn, so a small request waits for one turn of every other."
            : "The turns are short here: each further large flow adds only {} ns to a latency of {} ns.",
        {for_each_flow, latency("alone")});
    report.prediction = sentence(
        "If four neighbours send their bytes as messages of 2 KiB, the latency is {} ns in place of {} ns.",
        {latency("2KiB/4"), latency("1MB/4")});
}

}  // namespace
}  // namespace scenario::noisy_neighbour

int main(int argc, char** argv) {
    using namespace scenario::noisy_neighbour;
    return scenario::run_flow_scenario(argc, argv, story, run_variants);
}
