#include "model/config/text.h"
#include "tools/cli/fabric_options.h"
#include "tools/cli/shell_command.h"
#include "tools/cli/subcommand.h"

namespace hcasim::cli {
namespace {

// Inside a run, the wildcard address stands for the node's own.
constexpr const char* own_address = "0.0.0.0";

void plan_one_command(host::RunPlan& plan, const Words& command) {
    if (command.empty()) {
        throw config::Error("pair needs a command, as in: hcasim pair -- ib_send_lat -s 2");
    }
    plan.command = command;
    plan.client = [command](const std::string& address, int /*port*/) {
        host::Command client = command;
        client.push_back(address);
        return client;
    };
}

void plan_two_commands(host::RunPlan& plan, const Arguments& arguments) {
    const std::string server = arguments.value("server").value_or("");
    const std::string client = arguments.value("client").value_or("");
    if (!arguments.operands().empty()) {
        throw config::Error(
            "'" + arguments.operands().front() +
            "' is left over: give --server and --client each one quoted command, and none after --");
    }
    if (config::trim(server).empty() || config::trim(client).empty()) {
        throw config::Error("pair needs a command for each of --server and --client");
    }
    const bool took_offer = takes_offered_port(server);
    plan.command = shell_command(server, own_address, offered_port);
    plan.client = [client, took_offer](const std::string& address, int port) {
        return shell_command(client, address, took_offer ? offered_port : port);
    };
}

int execute_pair(const Arguments& arguments) {
    host::RunPlan plan = fabric_plan(arguments);
    if (plan.nodes < 2) {
        throw config::Error("--nodes: pair needs at least 2");
    }
    if (arguments.has("server") || arguments.has("client")) {
        plan_two_commands(plan, arguments);
    } else {
        plan_one_command(plan, arguments.operands());
    }
    return host::run(plan);
}

}  // namespace

Subcommand pair_subcommand() {
    Subcommand pair;
    pair.name = "pair";
    pair.summary = "run a server and its client on two nodes";
    pair.forms = {"[options] -- CMD...", "[options] --server 'CMD' --client 'CMD {server} {port}'"};
    pair.description =
        "Runs CMD on node 0 and, once it listens, `CMD ADDRESS` on node 1. The output is the\n"
        "client's, and the run fails if either end fails. A server that is still waiting when\n"
        "the client has ended is stopped.\n\n"
        "In the second form /bin/sh runs each command. {server} is the server's address, and\n"
        "{port} the port on which it listens; a server may use {port} to be given one.";
    pair.options = fabric_options();
    pair.options.push_back({"server", "'CMD'", "the shell command of node 0"});
    pair.options.push_back({"client", "'CMD'", "the shell command of node 1"});
    pair.operands = Operands::end_the_options;
    pair.examples = {
        {"hcasim pair -- ib_send_lat -s 2", "Measure the latency of a 2-byte send"},
        {"hcasim pair --set hca.blueflame=false -- ib_send_lat -s 2", "See what BlueFlame is worth"},
        {"hcasim pair --trace send.pftrace -- ib_send_lat -s 2 -n 10",
         "Write a timeline to open in Perfetto"},
        {"hcasim pair --server './server {port}' --client './client {server} {port}'",
         "Run two programs of your own"},
    };
    pair.execute = execute_pair;
    return pair;
}

}  // namespace hcasim::cli
