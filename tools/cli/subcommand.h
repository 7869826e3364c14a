// A subcommand is one file that describes itself, and one line of the table in dispatch.cpp.
#pragma once

#include <string>
#include <vector>

#include "tools/cli/arguments.h"

namespace hcasim::cli {

struct Example {
    std::string command;
    std::string purpose;
};

struct Subcommand {
    std::string name;
    std::string summary;
    Words forms;  // what may follow the name
    std::string description;
    std::vector<Option> options;
    Operands operands = Operands::anywhere;
    std::vector<Example> examples;  // the first also stands in `hcasim --help`
    // Returns the exit status, or throws std::exception for a failure of hcasim's own.
    int (*execute)(const Arguments&) = nullptr;
};

Subcommand run_subcommand();
Subcommand up_subcommand();
Subcommand sweep_subcommand();
Subcommand node_subcommand();
Subcommand pair_subcommand();
Subcommand launch_subcommand();
Subcommand mpi_subcommand();
Subcommand rsh_subcommand();
Subcommand explain_subcommand();
Subcommand scenario_subcommand();
Subcommand lab_subcommand();
Subcommand profile_subcommand();
Subcommand validate_subcommand();
Subcommand calibrate_subcommand();

}  // namespace hcasim::cli
