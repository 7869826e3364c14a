#include "trace/names.h"

#include <array>

namespace hcasim::trace {

std::string_view name_of(Block block) {
    switch (block) {
        case Block::cpu:
            return "cpu";
        case Block::pcie_down:
            return "pcie_down";
        case Block::pcie_up:
            return "pcie_up";
        case Block::host_memory:
            return "host_memory";
        case Block::doorbell:
            return "doorbell";
        case Block::wqe_fetch:
            return "wqe_fetch";
        case Block::processing_unit:
            return "processing_unit";
        case Block::cache:
            return "cache";
        case Block::gather:
            return "gather";
        case Block::transport:
            return "transport";
        case Block::scatter:
            return "scatter";
        case Block::cq:
            return "cq";
        case Block::eq:
            return "eq";
        case Block::msix:
            return "msix";
        case Block::link:
            return "link";
        case Block::fabric_switch:
            return "switch";
    }
    return "unknown";
}

std::string_view name_of(Evidence::Kind kind) {
    switch (kind) {
        case Evidence::Kind::none:
            return "none";
        case Evidence::Kind::send_wqe:
            return "send_wqe";
        case Evidence::Kind::receive_wqe:
            return "receive_wqe";
        case Evidence::Kind::packet:
            return "packet";
        case Evidence::Kind::cqe:
            return "cqe";
        case Evidence::Kind::eqe:
            return "eqe";
    }
    return "unknown";
}

std::string name_of(RequestId request) {
    // Takes apart what request_id() put together.
    constexpr std::array<const char*, 4> queues = {":none:", ":sq:", ":rq:", ":srq:"};
    const auto bits = static_cast<std::uint64_t>(request);
    return std::to_string(bits >> 54) + queues.at(bits >> 52 & 3) + std::to_string(bits >> 28 & 0xffffffU) +
           ':' + std::to_string(bits & 0xfffffffU);
}

}  // namespace hcasim::trace
