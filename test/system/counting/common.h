#pragma once

#include "test/system/programs/common.h"

namespace hcasim::test {

// Fails if the run doubted itself.
inline Figures exact_figures(const Command& arguments, const RunOptions& options = {}) {
    const Outcome outcome = run_hcasim(arguments, options);
    EXPECT_THAT(outcome.err, Not(HasSubstr("not exact")));
    return figures_of(outcome);
}

inline Figures counted_case(const Command& words, const Command& options = {}) {
    return exact_figures(Command{"run"} + options + Command{"--", COUNTED_GUEST} + words);
}

}  // namespace hcasim::test
