#include "tools/trace/names.h"

#include <fmt/core.h>

#include <charconv>

#include "tools/common/quoting.h"

namespace hcasim::trace {
namespace {

// The enumerators count from 0, and name_of() calls the first value beyond them "unknown".
template <typename Enum>
std::optional<Enum> parse_enumerator(std::string_view name) {
    for (int value = 0; name_of(static_cast<Enum>(value)) != "unknown"; ++value) {
        if (name_of(static_cast<Enum>(value)) == name) {
            return static_cast<Enum>(value);
        }
    }
    return std::nullopt;
}

std::optional<std::uint32_t> take_number(std::string_view& text, std::uint32_t highest) {
    std::uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    return error == std::errc{} && number <= highest ? std::optional{number} : std::nullopt;
}

bool take_text(std::string_view& text, std::string_view expected) {
    const bool found = text.substr(0, expected.size()) == expected;
    text.remove_prefix(found ? expected.size() : 0);
    return found;
}

}  // namespace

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
        case Block::thread:
            return "thread";
        case Block::sample:
            return "sample";
        case Block::span:
            return "span";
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
        case Evidence::Kind::mlx5_send_wqe:
            return "mlx5_send_wqe";
        case Evidence::Kind::mlx5_cqe:
            return "mlx5_cqe";
    }
    return "unknown";
}

std::string title_of(const ProgramThread& thread) {
    return fmt::format("{} {}.{}", printable(thread.name), thread.process, thread.number);
}

std::string title_of(const CodeSite& site) {
    if (!site.file.empty()) {
        return fmt::format("{} ({}:{})", function_of(site), printable(site.file), site.line);
    }
    return site.function.empty()
               ? function_of(site)
               : fmt::format("{} ({}+{:#x})", function_of(site), printable(site.object), site.address);
}

std::string function_of(const CodeSite& site) {
    return printable(!site.function.empty() ? site.function
                                            : fmt::format("{}{}{:#x}", site.object,
                                                          site.object.empty() ? "" : "+", site.address));
}

std::optional<Block> parse_block(std::string_view name) {
    return parse_enumerator<Block>(name);
}

std::optional<Evidence::Kind> parse_evidence_kind(std::string_view name) {
    return parse_enumerator<Evidence::Kind>(name);
}

std::optional<RequestId> parse_request(std::string_view name) {
    const std::optional<std::uint32_t> lid = take_number(name, UINT16_MAX);
    for (const WorkQueue queue : {WorkQueue::send, WorkQueue::receive, WorkQueue::shared_receive}) {
        if (lid && take_text(name, queue_names.at(static_cast<std::size_t>(queue)))) {
            const std::optional<std::uint32_t> number = take_number(name, 0xffffff);
            const std::optional<std::uint32_t> sequence =
                take_text(name, ":") ? take_number(name, 0xfffffff) : std::nullopt;
            if (number && sequence && name.empty()) {
                return request_id(static_cast<std::uint16_t>(*lid), queue, *number, *sequence);
            }
            break;
        }
    }
    return std::nullopt;
}

}  // namespace hcasim::trace
