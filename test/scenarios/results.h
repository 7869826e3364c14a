// Runs a scenario, and reads its JSON.
#pragma once

#include <map>
#include <string>

#include "test/support/guest.h"

namespace hcasim::test {

struct VariantResult {
    std::string skipped;
    std::map<std::string, double> metrics;
    std::map<std::string, double> counts;
    std::map<std::string, double> published;
    std::map<std::string, std::string> kinds;

    double operator[](const std::string& metric) const { return metrics.at(metric); }
    double per_request(const std::string& count) const { return counts.at(count) / counts.at("requests"); }
};

struct Results : std::map<std::string, VariantResult> {
    std::string cause;
    std::string prediction;
};

// Throws, showing the output, unless the run succeeded with no complaint from hcasim.
Results results_of(const Outcome& outcome);
// Each of `settings` is a "key=value" for --set.
Results run_scenario(const std::string& name, const Command& settings = {});

}  // namespace hcasim::test
