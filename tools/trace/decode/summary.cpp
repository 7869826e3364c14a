#include "tools/trace/decode/summary.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace hcasim::trace {

std::size_t data_offset(std::string_view wqe, bool datagram) {
    const mlx4::Opcode opcode = read_at<mlx4::ControlSegment>(wqe).opcode();
    std::size_t offset = sizeof(mlx4::ControlSegment);
    if (mlx4::is_send(opcode)) {
        offset += datagram ? sizeof(mlx4::DatagramSegment) : 0;
    } else if (mlx4::is_write(opcode) || opcode == mlx4::Opcode::read) {
        offset += sizeof(mlx4::RemoteAddressSegment);
    } else if (mlx4::is_atomic(opcode)) {
        offset += sizeof(mlx4::RemoteAddressSegment) + sizeof(mlx4::AtomicSegment);
    } else {
        return wqe.size();
    }
    return offset;
}

std::size_t data_size_at(std::string_view wqe, std::size_t offset) {
    const auto segment = read_at<mlx4::DataSegment>(wqe, offset);
    if (!segment.is_inline()) {
        return sizeof segment;
    }
    const std::size_t size = mlx4::inline_header_bytes + (segment.byte_count.get() & ~mlx4::inline_flag);
    return (size + mlx4::wqe_unit - 1) / mlx4::wqe_unit * mlx4::wqe_unit;
}

WqeSummary summarise_wqe(std::string_view wqe, bool datagram) {
    const auto control = read_at<mlx4::ControlSegment>(wqe);
    WqeSummary summary{control.opcode(), 0, false, control.signalled()};
    for (std::size_t at = data_offset(wqe, datagram); at < wqe.size(); at += data_size_at(wqe, at)) {
        const auto segment = read_at<mlx4::DataSegment>(wqe, at);
        const std::uint32_t bytes = segment.byte_count.get() & ~mlx4::inline_flag;
        summary.bytes += bytes;
        summary.is_inline |= segment.is_inline() && bytes > 0;
    }
    return summary;
}

std::optional<ib::Headers> decode_head(std::string_view head, std::size_t size) {
    // ib::decode() checks the size, but reads only headers.
    return ib::decode(read_at<std::array<std::uint8_t, packet_head_size>>(head).data(), size);
}

std::optional<ib::Headers> decode_head(const Evidence& head, std::size_t size) {
    return decode_head(std::string_view(reinterpret_cast<const char*>(head.data), head.size), size);
}

std::string_view opcode_name(mlx4::Opcode opcode) {
    using mlx4::Opcode;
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
