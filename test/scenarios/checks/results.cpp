#include "test/scenarios/checks/results.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace hcasim::test {

Results results_of(const Outcome& outcome) {
    // One variant of read-registration makes this mistake on purpose.
    const auto lines = std::count(outcome.err.begin(), outcome.err.end(), '\n');
    const bool is_quiet =
        outcome.err.empty() || (outcome.err.rfind("hcasim: [bad-length]", 0) == 0 && lines == 2);
    if (outcome.status != 0 || !is_quiet) {
        std::ostringstream text;
        text << outcome;
        throw std::runtime_error(text.str());
    }
    const auto document = nlohmann::json::parse(outcome.out);
    Results results;
    for (const auto& variant : document.at("variants")) {
        results[variant.at("name")] = {variant.value("skipped", ""), variant.at("metrics"),
                                       variant.at("counts"), variant.at("published")};
    }
    return results;
}

Results run_scenario(const std::string& name, const Command& settings) {
    Command command{"scenario", name, "--json"};
    for (const std::string& setting : settings) {
        command = command + Command{"--set", setting};
    }
    return results_of(run_hcasim(command));
}

}  // namespace hcasim::test
