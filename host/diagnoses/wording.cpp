#include "host/diagnoses/wording.h"

#include <fmt/core.h>

#include <array>

namespace hcasim::host {

incident::Queue queue_holding(RequestId request) {
    return {lid_of(request), queue_number_of(request)};
}

std::string name_of_qp_state(std::uint32_t state) {
    constexpr std::array<const char*, 7> names = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
    return state < names.size() ? names[state] : fmt::format("state {}", state);
}

std::string count_of(std::uint64_t count, const char* noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Diagnosis Wording::explain(const incident::Setback& setback) const {
    return {setback.cause, fmt::format("on {}, {}", place(setback.lid), setback.what), "", false};
}

std::string Wording::place(std::uint16_t lid) const {
    const auto found = node_of_lid_.find(lid);
    return found != node_of_lid_.end() ? fmt::format("node {}", found->second) : fmt::format("LID {}", lid);
}

std::string Wording::queue(const char* kind, const incident::Queue& queue) const {
    return fmt::format("{} {:#x} on {}", kind, queue.number, place(queue.lid));
}

std::string Wording::request(RequestId request) const {
    const WorkQueue kind = queue_of(request);
    return fmt::format("{} #{} of {}", kind == WorkQueue::send ? "request" : "receive", sequence_of(request),
                       queue(kind == WorkQueue::shared_receive ? "SRQ" : "QP", queue_holding(request)));
}

}  // namespace hcasim::host
