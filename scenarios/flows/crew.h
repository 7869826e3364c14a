// Measures a flow. It starts a worker for each of the flow's processes, here and on the other hosts, and
// passes their addresses between them. Each host must have this program under the same path.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "command_line.h"
#include "flow.h"

namespace scenario {

// Millions of requests a second, or microseconds, as the flow's metric has it.
double measure_flow(const Options& options, const Flow& flow);

// The whole of the main() of a program that measures flows.
int run_flow_command(int argc, char** argv, Command command, const std::function<void(const Options&)>& body);
int run_flow_scenario(int argc, char** argv, const Story& story,
                      void (*run_variants)(const Options&, Report&));

}  // namespace scenario
