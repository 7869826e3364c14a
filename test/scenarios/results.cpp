#include "test/scenarios/results.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>

namespace hcasim::test {

Results results_of(const Outcome& outcome) {
    // Whether computing is worth a mention depends on the host's speed.
    const std::string err = std::regex_replace(outcome.err, std::regex("hcasim: \\S+ computed for .*\n"), "");
    // One variant of read-registration makes this mistake on purpose.
    const auto lines = std::count(err.begin(), err.end(), '\n');
    const bool is_quiet = err.empty() || (err.rfind("hcasim: [bad-length]", 0) == 0 && lines == 2);
    if (outcome.status != 0 || !is_quiet) {
        std::ostringstream text;
        text << outcome;
        throw std::runtime_error(text.str());
    }
    const auto document = nlohmann::json::parse(outcome.out);
    Results results;
    results.cause = document.at("cause");
    results.prediction = document.at("prediction");
    for (const auto& variant : document.at("variants")) {
        results[variant.at("name")] = {variant.value("skipped", ""), variant.at("metrics"),
                                       variant.at("counts"), variant.at("published"),
                                       variant.value("kinds", nlohmann::json::object())};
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
