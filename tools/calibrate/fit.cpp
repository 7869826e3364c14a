// The model is close to linear in its parameters, but for kinks where another stage becomes the bottleneck.
// So slopes are taken over wide steps, and only once a round. A round is: take the slopes, search the
// discrete knobs, drop what the points cannot determine, and let MINPACK move the rest.
#include "tools/calibrate/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "model/config/text.h"
#include "tools/calibrate/least_squares.h"
#include "tools/calibrate/span.h"

namespace hcasim::calibrate {
namespace {

using config::Profile;

// A knob is determined if moving it by its spread changes the points by this much, all in all, in a way that
// no earlier knob could. perftest prints a latency to about half a per cent.
constexpr double least_effect = 0.01;
// Moving a knob by its spread costs as much as this error in one point, which keeps weak knobs plausible.
constexpr double restraint = 0.002;
constexpr int most_rounds = 4;
constexpr int evaluations_per_round = 8;
constexpr double close_enough = 0.002;  // root mean square

// A knob moves by factors. So that a small one can grow too, they apply to a scale that may exceed its size.
struct Slope {
    std::size_t knob = 0;
    double size = 0;  // where it was taken
    double scale = 0;
    Values effect;  // on the residuals, of a move by the knob's spread
};

Values difference(Values left, const Values& right, double scale) {
    for (std::size_t index = 0; index < left.size(); ++index) {
        left[index] = (left[index] - right[index]) * scale;
    }
    return left;
}

class Fitter {
public:
    explicit Fitter(const FitTask& task) : task_(task), profile_(task.start) {
        for (const Knob& knob : task.knobs) {
            findings_.push_back({knob, ""});
        }
    }

    Fit run() {
        for (round_ = 1; round_ <= most_rounds; ++round_) {
            const double before = deviation();
            take_slopes();
            if (search_discrete_knobs()) {
                take_slopes();
            }
            descend();
            if (deviation() < close_enough || deviation() > 0.8 * before) {
                break;
            }
        }
        return {profile_, findings_};
    }

private:
    // Logarithms, so that being twice too fast is as bad as being twice too slow.
    Values residuals(const Profile& profile) const {
        Values values = task_.simulate(profile);
        for (std::size_t index = 0; index < values.size(); ++index) {
            values[index] = std::log(values[index] / task_.points[index].value);
        }
        return values;
    }

    double root_mean_square(const Values& values) const {
        return length(values) / std::sqrt(static_cast<double>(task_.points.size()));
    }
    double deviation() const { return root_mean_square(residuals(profile_)); }

    const Knob& knob_of(const Slope& slope) const { return findings_[slope.knob].knob; }
    bool has_moved(const Knob& knob) const { return knob.text_in(profile_) != knob.text_in(task_.start); }

    void tell(const std::string& step) const { task_.progress(fmt::format("round {}: {}", round_, step)); }

    void take_slopes() {
        const Values here = residuals(profile_);
        slopes_.clear();
        span_ = {};
        for (std::size_t index = 0; index < findings_.size(); ++index) {
            const Knob& knob = findings_[index].knob;
            if (knob.is_discrete()) {
                continue;
            }
            tell("probing " + knob.name());
            const double step = knob.probing_step(profile_);
            const double size = knob.size_in(profile_);
            const double scale = 2 * std::abs(step) / knob.spread();
            Profile moved = profile_;
            knob.resize(moved, size + step);
            consider({index, size, scale, difference(residuals(moved), here, scale * knob.spread() / step)});
        }
    }

    void consider(const Slope& slope) {
        Finding& finding = findings_[slope.knob];
        // One that an earlier round has moved stays in play, or it could never come back.
        const bool moved = has_moved(finding.knob);
        const double own_effect = length(span_.remainder(slope.effect));
        if (own_effect >= least_effect || moved) {
            if (own_effect >= least_effect) {
                span_.add(slope.effect);
            }
            slopes_.push_back(slope);
            finding.doubt.clear();
        } else if (length(slope.effect) < least_effect) {
            finding.doubt = "hardly changes these points";
        } else {
            finding.doubt = "cannot be told apart from " + likest_knob(slope) + " and the others";
        }
    }

    std::string likest_knob(const Slope& slope) const {
        const auto likeness = [&](const Slope& other) {
            return std::abs(dot(slope.effect, other.effect)) / std::max(length(other.effect), 1e-12);
        };
        const auto likest =
            std::max_element(slopes_.begin(), slopes_.end(),
                             [&](const Slope& a, const Slope& b) { return likeness(a) < likeness(b); });
        return knob_of(*likest).name();
    }

    // What would be left of the residuals once the other knobs had moved, each at a price.
    double prospect(const Profile& profile) const {
        constexpr double price = 0.01;
        const std::size_t rows = task_.points.size() + slopes_.size();
        Span reachable;
        for (std::size_t index = 0; index < slopes_.size(); ++index) {
            Values effect = slopes_[index].effect;
            effect.resize(rows);
            effect[task_.points.size() + index] = price;
            reachable.add(effect);
        }
        Values left = residuals(profile);
        left.resize(rows);
        return length(reachable.remainder(left));
    }

    bool is_clearly_better(const Profile& other) const {
        const double present = prospect(profile_);
        return prospect(other) < std::min(0.9 * present, present - least_effect / 2);
    }

    // Tries each alternative alone. Then makes the promising ones, best first, if they still help.
    bool search_discrete_knobs() {
        std::multimap<double, std::string> promising;
        for (Finding& finding : findings_) {
            if (finding.knob.is_discrete()) {
                try_alternatives(finding, promising);
            }
        }
        for (const auto& change : promising) {
            Profile other = profile_;
            other.set(change.second);
            if (is_clearly_better(other)) {
                profile_ = other;
            }
        }
        for (Finding& finding : findings_) {
            if (has_moved(finding.knob)) {
                finding.doubt.clear();
            }
        }
        return !promising.empty();
    }

    void try_alternatives(Finding& finding, std::multimap<double, std::string>& promising) const {
        const Values here = residuals(profile_);
        config::Names alike;
        for (const std::string& value : finding.knob.alternatives(profile_)) {
            const std::string assignment = finding.knob.name() + "=" + value;
            tell("trying " + assignment);
            Profile other = profile_;
            other.set(assignment);
            if (length(span_.remainder(difference(residuals(other), here, 1))) < least_effect) {
                alike.push_back(value);
            }
            if (is_clearly_better(other)) {
                promising.emplace(prospect(other), assignment);
            }
        }
        finding.doubt = alike.empty() ? "" : "might as well be " + config::join(alike, " or ");
    }

    // A position counts each knob's spreads from where its slope was taken.
    double size_at(const Slope& slope, double spreads) const {
        return slope.size + slope.scale * std::expm1(spreads * knob_of(slope).spread());
    }

    Profile profile_at(const Values& position) const {
        Profile profile = profile_;
        for (std::size_t index = 0; index < slopes_.size(); ++index) {
            if (position[index] != 0) {
                knob_of(slopes_[index]).resize(profile, size_at(slopes_[index], position[index]));
            }
        }
        return profile;
    }

    // A knob that is pushed beyond its range has no further effect.
    Values effect_at(const Slope& slope, double spreads) const {
        const Knob& knob = knob_of(slope);
        Profile profile = profile_;
        knob.resize(profile, size_at(slope, spreads));
        const bool stuck = std::abs(knob.size_in(profile) - size_at(slope, spreads)) > slope.scale / 100;
        return difference(slope.effect, Values(slope.effect.size()),
                          stuck ? 0 : std::exp(spreads * knob.spread()));
    }

    void descend() {
        if (slopes_.empty()) {
            return;
        }
        LeastSquares problem;
        problem.variables = slopes_.size();
        problem.residual_count = task_.points.size() + slopes_.size();
        problem.most_evaluations = evaluations_per_round;
        problem.residuals = [&](const Values& position) {
            Values values = residuals(profile_at(position));
            tell(fmt::format("fitting; the points are off by {:.2f}% (root mean square)",
                             100 * root_mean_square(values)));
            for (const double spreads : position) {
                values.push_back(restraint * spreads);
            }
            return values;
        };
        problem.jacobian = [&](const Values& position) {
            std::vector<Values> columns;
            for (const Slope& slope : slopes_) {
                Values column = effect_at(slope, position[columns.size()]);
                column.resize(problem.residual_count);
                column[task_.points.size() + columns.size()] = restraint;
                columns.push_back(column);
            }
            return columns;
        };
        profile_ = profile_at(problem.minimise());
    }

    const FitTask& task_;
    Profile profile_;
    std::vector<Finding> findings_;
    int round_ = 0;
    std::vector<Slope> slopes_;  // of the knobs that are in play
    Span span_;
};

}  // namespace

Fit fit(const FitTask& task) {
    return Fitter(task).run();
}

}  // namespace hcasim::calibrate
