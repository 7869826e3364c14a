#include <algorithm>
#include <array>
#include <iomanip>
#include <iostream>

#include "host/kernel/identity.h"
#include "model/config/text.h"
#include "tools/cli/fabric_options.h"
#include "tools/cli/subcommand.h"
#include "tools/common/json.h"
#include "tools/common/scenario_program.h"

namespace hcasim::cli {
namespace {

struct Scenario {
    const char* name;
    const char* summary;
    int adapters = 1;     // in each node
    int other_nodes = 0;  // on which it starts itself; with none, it runs as a server and a client
    std::string_view profile = config::default_profile;  // that of its published figures
};

constexpr std::array<Scenario, 8> scenarios{{
    {"inline-vs-gather", "what inline data and BlueFlame save, and where inline stops paying"},
    {"kernel-vs-user", "why a post takes 213 ns in the kernel and 57 ns in user space"},
    {"numa-placement", "what must be on the adapter's NUMA node, and what need not"},
    {"interrupt-moderation", "why one core an adapter saturates at 450K IOPS, and what helps", 2},
    {"send-completions", "whether an NFS server's thread should wait for its send completion"},
    {"read-registration", "several READs with the local DMA lkey, or one after fast registration"},
    {"qp-scaling", "why sending on many QPs is slow, and receiving on them is not", 1, 4, "cx3-fdr"},
    {"noisy-neighbour", "what large flows do to the latency of a small one", 1, 1, "cx3-fdr"},
}};

void list_scenarios() {
    for (const Scenario& scenario : scenarios) {
        std::cout << std::left << std::setw(22) << scenario.name << scenario.summary << '\n';
    }
}

void list_scenarios_as_json() {
    JsonDocument document;
    auto& json = document.writer;
    json.StartObject();
    write_member(json, "format", 1);
    json.Key("scenarios");
    json.StartArray();
    for (const Scenario& scenario : scenarios) {
        json.StartObject();
        write_member(json, "name", scenario.name);
        write_member(json, "summary", scenario.summary);
        json.EndObject();
    }
    json.EndArray();
    json.EndObject();
    std::cout << document.text();
}

const Scenario& find_scenario(const std::string& name) {
    config::Names names;
    for (const Scenario& scenario : scenarios) {
        if (names.emplace_back(scenario.name) == name) {
            return scenario;
        }
    }
    throw config::Error(config::unknown_name("scenario", name, names));
}

int execute_scenario(const Arguments& arguments) {
    const Words& operands = arguments.operands();
    if (operands.empty()) {
        arguments.has("json") ? list_scenarios_as_json() : list_scenarios();
        return 0;
    }
    if (operands.size() > 1) {
        throw config::Error("'" + operands[1] + "' is left over: scenario runs one at a time");
    }
    const Scenario& scenario = find_scenario(operands.front());
    const config::Profile profile =
        chosen_profile(arguments.value("profile").value_or(std::string(scenario.profile)), arguments);
    host::RunPlan plan = fabric_plan(arguments, profile, std::max(scenario.other_nodes + 1, 2));
    if (plan.nodes < 2) {
        throw config::Error("--nodes: a scenario needs at least 2");
    }
    const Words assignments = arguments.values("set");
    const auto is_set = [&](const char* key) {
        return std::any_of(assignments.begin(), assignments.end(),
                           [&](const std::string& text) { return text.find(key) != std::string::npos; });
    };
    if (!is_set("host.compute")) {
        // A scenario states what its work costs, and the published figures leave out the measuring program.
        plan.parameters.host.compute = "free";
    }
    if (!is_set("host.adapters")) {
        plan.parameters.host.adapters =
            std::max<std::int64_t>(plan.parameters.host.adapters, scenario.adapters);
    }
    config::Names fitted;
    for (const config::Setting& setting : profile.settings()) {
        if (setting.origin == config::Origin::fitted) {
            fitted.push_back(setting.declaration->key());
        }
    }
    setenv("HCASIM_FITTED_PARAMETERS", config::join(fitted, " ").c_str(), 1);
    const Words json = arguments.has("json") ? Words{"--json"} : Words{};
    if (scenario.other_nodes > 0) {
        plan.command = self_starting_command(scenario.name);
        plan.command.insert(plan.command.end(), json.begin(), json.end());
        for (int node = 1; node < plan.nodes; ++node) {
            plan.command.push_back(host::host_name(plan.parameters, node));
        }
        return host::run(plan);
    }
    plan.command = {scenario_program(scenario.name)};
    host::Command client = plan.command;
    client.insert(client.end(), json.begin(), json.end());
    plan.client = [client](const std::string& address, int /*port*/) {
        host::Command command = client;
        command.push_back(address);
        return command;
    };
    return host::run(plan);
}

}  // namespace

Subcommand scenario_subcommand() {
    Subcommand scenario;
    scenario.name = "scenario";
    scenario.summary = "replay an argument about RDMA performance, and show its cause";
    scenario.forms = {"[NAME] [--json] [options]"};
    scenario.description =
        "Runs the variants of a scenario on two nodes or more, and prints a table, with any published\n"
        "figures beside ours. Without NAME, lists the scenarios. Each is a plain libibverbs\n"
        "program in lib/hcasim/scenarios, which also runs outside hcasim.";
    scenario.options = fabric_options();
    scenario.options.insert(scenario.options.begin(), {"json", "", "print JSON instead of a table"});
    scenario.examples = {
        {"hcasim scenario kernel-vs-user", "See why the kernel posts more slowly"},
        {"hcasim scenario", "List the scenarios"},
        {"hcasim scenario numa-placement --set host.numa_distance=0ns", "Take the cause away"},
    };
    scenario.execute = execute_scenario;
    return scenario;
}

}  // namespace hcasim::cli
