// The options, the output and the exit status that the programs of this folder share.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "connection.h"
#include "report.h"

namespace scenario {

struct Options {
    std::vector<std::string> hosts;  // the operands
    int port = Peer::default_port;
    std::vector<std::string> devices;
    int gid_index = -1;
    double scale = 1;
    bool json = false;
    std::string rsh = "ssh";
    std::vector<std::string> points;
    bool is_worker = false;
};

struct Command {
    std::string name;
    std::string synopsis;              // what follows the name in the help, up to the options
    std::vector<std::string> options;  // those that it takes, by their long names
    Options defaults;
};

// The whole of a main(). `body` gets the options with at least one device, and throws std::invalid_argument
// for a mistake of the user's.
int run_command(int argc, char** argv, const Command& command,
                const std::function<void(const Options&)>& body);

void print(const std::string& text);
// Has `fill` make the report.
void print_report(const Options& options, const Story& story, const std::function<void(Report&)>& fill);

}  // namespace scenario
