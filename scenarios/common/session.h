// The frame of a scenario. The same program is started on two hosts. The one that is given the other's
// address runs the variants. The other is only their target: it offers memory, and takes SENDs.
#pragma once

#include "command_line.h"

namespace scenario {

class Session {
public:
    static constexpr std::size_t target_bytes = 1 << 20;
    static constexpr std::uint32_t largest_send = 4096;

    explicit Session(const Options& options);

    // As many as both hosts have.
    std::size_t adapters() const { return adapters_; }
    // Each call opens the device anew.
    Device open(std::size_t adapter = 0) const;
    // Connects to a new QP on the target's adapter of that number.
    void connect(Connection& connection, const Buffer& buffer, std::size_t adapter = 0) const;
    // Likewise, to a QP that takes exactly `sends` SENDs. The target does nothing else until they have come.
    void connect_for_sends(Connection& connection, const Buffer& buffer, int sends) const;
    void finish() const;

    // A number of repetitions, as --scale changes it.
    int scaled(int repetitions) const;

private:
    const Options& options_;
    Peer peer_;
    std::size_t adapters_ = 0;
};

// The whole of a scenario's main().
int run_scenario(int argc, char** argv, const Story& story, void (*run_variants)(const Session&, Report&));

}  // namespace scenario
