// What a scenario found, as a table or as JSON.
#pragma once

#include <deque>
#include <optional>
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
    std::string name;
    std::string skipped;  // the reason, if it did not run
    Figures metrics;
    Figures published;  // under the names of the metrics
    Figures counts;     // totals, among them "requests"
};

struct Story {
    std::string name;
    std::string question;
    std::string credit;
    std::string cause;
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

    std::string table(const Story& story) const;
    std::string json(const Story& story) const;

    std::string device;
    bool simulated = false;
    std::deque<Variant> variants;
    std::vector<std::string> findings;  // sentences that follow from this run's figures
};

// With about three significant digits, and no exponent.
std::string rounded(double value);

}  // namespace scenario
