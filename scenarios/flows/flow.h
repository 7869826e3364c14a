// A stream of requests between processes on this host and as many on other hosts. docs/accuracy.md has the
// keys.
#pragma once

#include <string>

namespace scenario {

struct Flow {
    Flow() = default;
    // Takes words like "processes=8", and throws std::invalid_argument if they make no flow.
    explicit Flow(const std::string& text);

    // The words whose values are not the defaults.
    std::string text() const;
    // What a process may send on: its QPs, or for UD each of them with each address.
    int links() const { return (mesh != 0 ? processes : 1) * qps; }

    int processes = 1;
    int hosts = 1;
    int mesh = 0;
    int qps = 1;
    int bytes = 32;
    int inlined = 0;
    int list = 1;
    int signal = 16;
    int window = 32;
    int events = 0;
    int beside = 0;
    int beside_bytes = 1'000'000;
    std::string direction = "out";
    std::string transport = "rc";
    std::string verb = "write";
    std::string metric = "rate";
};

}  // namespace scenario
