// What a scenario found, as a table or as JSON.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace scenario {

// Named numbers, in the order of their setting. What the machine cannot tell is left out.
class Figures {
public:
    void set(const std::string& name, std::optional<double> value);
    std::optional<double> find(const std::string& name) const;
    const std::vector<std::pair<std::string, double>>& all() const { return figures_; }

private:
    std::vector<std::pair<std::string, double>> figures_;
};

struct Variant {
    // NaN if the variant lacks it, so that a comparison with it fails.
    double operator[](const std::string& metric) const;
    double per_request(const std::string& count) const;
    // Says that a metric only gives back these parameters of the model, or with none, a choice of the
    // scenario. Any other is a prediction.
    void restates(const std::string& metric, std::vector<std::string> parameters = {});

    std::string name;
    std::string skipped;  // the reason, if it did not run
    Figures metrics;
    Figures published;  // under the names of the metrics
    Figures counts;     // totals, among them "requests"
    std::map<std::string, std::vector<std::string>> restated;
};

struct Story {
    std::string name;
    std::string question;
    std::string credit;
    // These three are about hcasim's model.
    std::string inputs;
    std::string predicted;
    std::string hypothesis;
    std::vector<std::string> counts_shown;  // in the table, for each request
};

struct Report {
    Variant& add(const std::string& name);
    // Null if there is no such variant, or it was skipped.
    const Variant* find(const std::string& name) const;

    // A variant that is missing has no metrics.
    const Variant& operator[](const std::string& name) const;
    // "input", "fitted" or "predicted". Empty unless the origins of the parameters are known.
    std::string kind_of(const Variant& variant, const std::string& metric) const;

    std::string table(const Story& story) const;
    std::string json(const Story& story) const;

    std::string device;
    bool simulated = false;
    std::deque<Variant> variants;
    std::optional<std::set<std::string>> fitted_parameters;
    // These three follow from this run's figures.
    std::string cause;
    std::string prediction;  // something that the scenario's source could have used, and that was not put in
    std::vector<std::string> findings;
};

// With about three significant digits, and no exponent.
std::string rounded(double value);
// Fills in each {} with the next value, rounded. Empty if a value is missing.
std::string sentence(const std::string& pattern, const std::vector<double>& values);

}  // namespace scenario
