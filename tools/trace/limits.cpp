#include "tools/trace/limits.h"

#include <utility>

#include "tools/trace/names.h"

namespace hcasim::trace {

namespace {
constexpr std::size_t remembered_receives = 32768;
}

ProbeFilter::ProbeFilter(Limits limits) : limits_(std::move(limits)), consumed_(remembered_receives) {}

bool ProbeFilter::admits(const Probe& probe) {
    if (probe.ended < limits_.from || probe.started > limits_.to) {
        return false;
    }
    // The switch belongs to no node, and stays in so that a path between two chosen nodes is whole.
    if (!limits_.nodes.empty() && probe.resource.block != Block::fabric_switch &&
        limits_.nodes.count(probe.resource.node) == 0) {
        return false;
    }
    return limits_.qps.empty() || serves_chosen_qp(probe);
}

bool ProbeFilter::serves_chosen_qp(const Probe& probe) {
    if (is_on_chosen_qp(probe.cause)) {
        consumed_.store(probe.request, true);
        return true;
    }
    return is_on_chosen_qp(probe.request) || consumed_.find(probe.request) != nullptr;
}

bool ProbeFilter::is_on_chosen_qp(RequestId request) const {
    const WorkQueue queue = queue_of(request);
    return (queue == WorkQueue::send || queue == WorkQueue::receive) &&
           limits_.qps.count(queue_number_of(request)) != 0;
}

}  // namespace hcasim::trace
