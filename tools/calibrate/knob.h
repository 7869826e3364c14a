// What a fit may turn: one parameter, or several that move in proportion.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hcasim/profile.h"

namespace hcasim::calibrate {

class Knob {
public:
    // Takes a key, or keys joined by "+". Throws config::Error.
    explicit Knob(std::string_view name);

    const std::string& name() const { return name_; }
    const std::vector<const config::Declaration*>& parameters() const { return parameters_; }
    // Its value as the profile has it.
    std::string text_in(const config::Profile& profile) const;

    // A count, a choice or a flag is searched rather than followed along a slope.
    bool is_discrete() const;
    // The values worth a try: the other choices, or a count's neighbours.
    config::Names alternatives(const config::Profile& profile) const;

    // The rest is for a knob that is not discrete. Its size is the sum of its parameters, in their usual
    // unit.
    double size_in(const config::Profile& profile) const;
    // Rounds, and stays within each parameter's range.
    void resize(config::Profile& profile, double size) const;
    // A change that stands out from the steps in which a poll sees time, and stays within the range.
    double probing_step(const config::Profile& profile) const;
    // The logarithm of the factor by which similar machines may well differ.
    double spread() const;

private:
    std::string name_;
    std::vector<const config::Declaration*> parameters_;
};

// What calibrate tries unless it is told otherwise. Of two knobs that do the same to the points, the earlier
// one is fitted. Some are worth a try only on points of `load`.
std::vector<Knob> usual_knobs(bool has_load);

}  // namespace hcasim::calibrate
