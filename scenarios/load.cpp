// Measures an adapter under many processes, QPs and flows, and prints a table for `hcasim calibrate`.
#include <algorithm>

#include "crew.h"

namespace scenario::load {
namespace {

// Each shows another limit.
constexpr const char* usual_flows[] = {
    "processes=8 hosts=8 transport=uc inline=1 bytes=4",
    "processes=8 hosts=8 transport=uc inline=1 bytes=128",
    "processes=8 hosts=8 transport=uc bytes=4",
    "processes=8 hosts=8 transport=uc bytes=256",
    "processes=8 hosts=8 verb=read signal=4 window=16",
    "processes=8 hosts=8 direction=in inline=1",
    "processes=8 hosts=8 direction=in bytes=512",
    "processes=8 hosts=8 direction=in verb=read signal=4 window=16",
    "processes=8 hosts=8 mesh=1 transport=uc inline=1 signal=4 window=8",
    "processes=12 hosts=12 mesh=1 transport=uc inline=1 signal=4 window=8",
    "processes=16 hosts=16 mesh=1 transport=uc inline=1 signal=4 window=8",
    "transport=ud verb=send inline=1 bytes=60 signal=64 window=128",
    "transport=ud verb=send inline=1 bytes=60 signal=64 window=128 list=16",
    "bytes=65536 signal=1 window=10",
    "metric=latency inline=1 bytes=16 signal=1 window=1",
    "metric=latency inline=1 bytes=16 signal=1 window=1 beside=1",
    "metric=latency inline=1 bytes=16 signal=1 window=1 beside=4",
    "metric=event_cost verb=read bytes=4 signal=1 window=1",
};

std::vector<Flow> chosen_flows(const Options& options) {
    std::vector<Flow> flows(options.points.begin(), options.points.end());
    if (flows.empty()) {
        for (const char* text : usual_flows) {
            Flow& flow = flows.emplace_back(text);
            flow.hosts = std::min(flow.hosts, static_cast<int>(options.hosts.size()));
        }
    }
    return flows;
}

void print_table(const Options& options) {
    const std::vector<Flow> flows = chosen_flows(options);
    print("tool,options,bytes,metric,value,unit\n");
    for (const Flow& flow : flows) {
        // These two have columns of their own.
        Flow rest = flow;
        rest.bytes = Flow().bytes;
        rest.metric = Flow().metric;
        const double value = measure_flow(options, flow);
        print("load," + rest.text() + ',' + std::to_string(flow.bytes) + ',' + flow.metric + ',' +
              std::to_string(value) + (flow.metric == "rate" ? ",M/s\n" : ",us\n"));
    }
}

}  // namespace
}  // namespace scenario::load

int main(int argc, char** argv) {
    scenario::Command command{
        "load",
        "A FLOW is like 'processes=8 transport=uc inline=1 bytes=32'. The default scale is 1000.\n\n",
        {"point"},
        {}};
    command.defaults.scale = 1000;
    return scenario::run_flow_command(argc, argv, command, scenario::load::print_table);
}
