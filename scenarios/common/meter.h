// Counts what a host does over a stretch of time, from the files and calls that Linux offers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "connection.h"
#include "report.h"

namespace scenario {

class Meter {
public:
    // Starts counting. The adapter's own counters are those of `device`.
    explicit Meter(const Device& device);

    // Fills in the variant's counts.
    void stop(Variant& variant, int requests);

    double elapsed_ns() const { return elapsed_ns_; }
    // The busy share of each core, highest first. Empty if the stretch was too short to tell.
    const std::vector<double>& core_loads() const { return core_loads_; }

private:
    struct Reading {
        std::map<std::string, double> counts;
        std::vector<double> core_busy_ns;
        double resolution_ns = 0;
    };

    Reading read() const;

    std::string counter_directory_;
    Reading first_;
    std::int64_t started_;
    double elapsed_ns_ = 0;
    std::vector<double> core_loads_;
};

}  // namespace scenario
