// Maps time to a distance down the page. It is linear while something happens, and folds long idle spells.
#pragma once

#include <vector>

#include "tools/trace/analysis/request.h"

namespace hcasim::trace {

class TimeScale {
public:
    struct Piece {
        Time from;
        Time to;
        bool is_folded;
        double top = 0;
        double height = 0;
    };

    // What is not folded gets `height`.
    TimeScale(const TracedRequest& request, double height);

    double operator()(Time time) const;
    double height() const { return pieces_.back().top + pieces_.back().height; }
    const std::vector<Piece>& pieces() const { return pieces_; }

private:
    std::vector<Piece> pieces_;
};

}  // namespace hcasim::trace
