#include "tools/trace/decode/summary.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "model/hca/family.h"

namespace hcasim::trace {

namespace {

const model::Family& family_behind(Evidence::Kind kind) {
    return kind == Evidence::Kind::mlx5_send_wqe || kind == Evidence::Kind::mlx5_cqe ? model::mlx5_family()
                                                                                     : model::mlx4_family();
}

}  // namespace

WqeSummary summarise_wqe(Evidence::Kind kind, std::string_view wqe, ib::Transport transport) {
    using model::Service;
    thread_local model::SendRequest request;
    const Service service = transport == ib::Transport::ud    ? Service::ud
                            : transport == ib::Transport::xrc ? Service::xrc_initiator
                                                              : Service::rc;
    const auto bytes = read_at<std::array<std::uint8_t, 1024>>(wqe);
    family_behind(kind).parse_wqe(bytes.data(), bytes.size(), service, request);
    WqeSummary summary{request.opcode, 0, false, request.signalled};
    for (const model::Segment& segment : request.segments) {
        summary.bytes += segment.length;
        summary.is_inline |= segment.is_inline && segment.length > 0;
    }
    return summary;
}

bool is_error_cqe(Evidence::Kind kind, std::string_view cqe) {
    const model::Family& family = family_behind(kind);
    const auto slot = read_at<std::array<std::uint8_t, model::CompletionEntry::largest_slot>>(cqe);
    const auto is_error = [&](bool owner) {
        const auto entry = family.decode_cqe(slot.data(), family.traits.cqe_bytes, owner);
        return entry && entry->is_error();
    };
    return is_error(false) || is_error(true);
}

std::optional<ib::Headers> decode_head(std::string_view head, std::size_t size) {
    // ib::decode() checks the size, but reads only headers.
    return ib::decode(read_at<std::array<std::uint8_t, packet_head_size>>(head).data(), size);
}

std::optional<ib::Headers> decode_head(const Evidence& head, std::size_t size) {
    return decode_head(std::string_view(reinterpret_cast<const char*>(head.data), head.size), size);
}

std::string_view opcode_name(card::Opcode opcode) {
    using card::Opcode;
    constexpr std::pair<Opcode, std::string_view> names[] = {
        {Opcode::send, "send"},
        {Opcode::write, "write"},
        {Opcode::read, "read"},
        {Opcode::send_immediate, "send_immediate"},
        {Opcode::send_invalidate, "send_invalidate"},
        {Opcode::write_immediate, "write_immediate"},
        {Opcode::compare_swap, "compare_swap"},
        {Opcode::fetch_add, "fetch_add"},
        {Opcode::masked_compare_swap, "masked_compare_swap"},
        {Opcode::masked_fetch_add, "masked_fetch_add"},
        {Opcode::bind_window, "bind_window"},
        {Opcode::fast_register, "fast_register"},
        {Opcode::local_invalidate, "local_invalidate"},
        {Opcode::nop, "nop"},
    };
    for (const auto& [code, name] : names) {
        if (code == opcode) {
            return name;
        }
    }
    return "unknown";
}

std::string_view packet_name(const ib::Headers& headers) {
    constexpr std::array<std::string_view, 24> names = {"send_first",
                                                        "send_middle",
                                                        "send_last",
                                                        "send_last_immediate",
                                                        "send_only",
                                                        "send_only_immediate",
                                                        "write_first",
                                                        "write_middle",
                                                        "write_last",
                                                        "write_last_immediate",
                                                        "write_only",
                                                        "write_only_immediate",
                                                        "read_request",
                                                        "read_response_first",
                                                        "read_response_middle",
                                                        "read_response_last",
                                                        "read_response_only",
                                                        "ack",
                                                        "atomic_ack",
                                                        "compare_swap",
                                                        "fetch_add",
                                                        "unknown",
                                                        "send_last_invalidate",
                                                        "send_only_invalidate"};
    if (headers.operation == ib::Operation::acknowledge && !ib::aeth::is_ack(headers.syndrome)) {
        return ib::aeth::is_rnr_nak(headers.syndrome) ? "rnr_nak" : "nak";
    }
    const auto index = static_cast<std::size_t>(headers.operation);
    return index < names.size() ? names[index] : "unknown";
}

std::string packet_title(std::string_view head, std::size_t size) {
    const std::optional<ib::Headers> headers = decode_head(head, size);
    return upper_case(headers ? packet_name(*headers) : "unknown");
}

std::string upper_case(std::string_view name) {
    std::string text(name);
    std::transform(text.begin(), text.end(), text.begin(),
                   [](unsigned char letter) { return static_cast<char>(std::toupper(letter)); });
    return text;
}

}  // namespace hcasim::trace
