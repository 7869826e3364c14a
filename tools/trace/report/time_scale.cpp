#include "tools/trace/report/time_scale.h"

#include "tools/trace/analysis/coverage.h"

namespace hcasim::trace {

TimeScale::TimeScale(const TracedRequest& request, double height) {
    constexpr double folded_height = 44;
    constexpr int busy_per_longest_pause = 6;

    std::vector<std::pair<Time, Time>> spells;
    Coverage busy(request.stays.size());
    for (const KeptStay& stay : request.stays) {
        spells.emplace_back(std::max(stay.started, request.posted), std::max(stay.ended, request.posted));
        busy.add(spells.back().first, spells.back().second);
    }
    std::sort(spells.begin(), spells.end());

    pieces_.push_back({request.posted, request.posted, false});
    Time folded{};
    for (const auto& [from, to] : spells) {
        if (const Time idle_since = pieces_.back().to;
            from - idle_since > busy.total() / busy_per_longest_pause) {
            pieces_.push_back({idle_since, from, true});
            pieces_.push_back({from, to, false});
            folded += from - idle_since;
        }
        pieces_.back().to = std::max(pieces_.back().to, to);
    }
    const double unfolded_ns = to_ns(std::max(pieces_.back().to - request.posted - folded, Time{1}));
    double top = 0;
    for (Piece& piece : pieces_) {
        piece.top = top;
        piece.height = piece.is_folded ? folded_height : height * to_ns(piece.to - piece.from) / unfolded_ns;
        top += piece.height;
    }
}

double TimeScale::operator()(Time time) const {
    for (const Piece& piece : pieces_) {
        if (time < piece.to) {
            return time <= piece.from
                       ? piece.top
                       : piece.top + piece.height * to_ns(time - piece.from) / to_ns(piece.to - piece.from);
        }
    }
    return height();
}

}  // namespace hcasim::trace
