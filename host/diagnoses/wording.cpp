#include "host/diagnoses/wording.h"
#include "hcasim/request_name.h"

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

std::string name_of_status(card::Syndrome syndrome) {
    using card::Syndrome;
    switch (syndrome) {
        case Syndrome::local_length:
            return "status 1 (LOC_LEN_ERR)";
        case Syndrome::local_qp_operation:
            return "status 2 (LOC_QP_OP_ERR)";
        case Syndrome::local_protection:
            return "status 4 (LOC_PROT_ERR)";
        case Syndrome::flushed:
            return "status 5 (WR_FLUSH_ERR)";
        case Syndrome::window_bind:
            return "status 6 (MW_BIND_ERR)";
        case Syndrome::bad_response:
            return "status 7 (BAD_RESP_ERR)";
        case Syndrome::local_access:
            return "status 8 (LOC_ACCESS_ERR)";
        case Syndrome::remote_invalid_request:
            return "status 9 (REM_INV_REQ_ERR)";
        case Syndrome::remote_access:
            return "status 10 (REM_ACCESS_ERR)";
        case Syndrome::remote_operation:
            return "status 11 (REM_OP_ERR)";
        case Syndrome::retry_exceeded:
            return "status 12 (RETRY_EXC_ERR)";
        case Syndrome::rnr_retry_exceeded:
            return "status 13 (RNR_RETRY_EXC_ERR)";
        case Syndrome::remote_aborted:
            return "status 16 (REM_ABORT_ERR)";
        case Syndrome::none:
            break;
    }
    return "status 0 (SUCCESS)";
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
    return fmt::format("{} {} of {}", kind == WorkQueue::send ? "request" : "receive",
                       hcasim::name_of(request),
                       queue(kind == WorkQueue::shared_receive ? "SRQ" : "QP", queue_holding(request)));
}

}  // namespace hcasim::host
