#include "tools/trace/analysis/round_trip.h"

namespace hcasim::trace {

Time ChainHop::await_receiver() const {
    Time total{};
    for (const Step& step : request->steps) {
        total += awaits_receiver(step) ? step.total() : Time{};
    }
    return total;
}

bool RoundTrip::is_cold() const {
    return std::any_of(hops.begin(), hops.end(), [](const ChainHop& hop) { return hop.request->is_cold(); });
}

std::vector<Step> RoundTrip::steps() const {
    std::vector<Step> steps;
    int first_leg = 0;
    for (const ChainHop& hop : hops) {
        const Resource core{static_cast<std::uint16_t>(hop.request->node), 0, Block::cpu,
                            static_cast<std::uint16_t>(hop.request->origin.core)};
        for (const Step& step : {Step{stage::await_thread, core, first_leg, hop.await_thread, {}},
                                 Step{stage::handle, core, first_leg, {}, hop.handle}}) {
            if (step.total() > Time{}) {
                steps.push_back(step);
            }
        }
        for (const Step& step : hop.request->steps) {
            steps.emplace_back(step).leg += first_leg;
        }
        first_leg = steps.empty() ? 0 : steps.back().leg;
    }
    return steps;
}

Time RoundTrip::in_threads() const {
    Time total{};
    for (const ChainHop& hop : hops) {
        total += hop.await_thread + hop.handle + hop.await_receiver();
    }
    return total;
}

}  // namespace hcasim::trace
