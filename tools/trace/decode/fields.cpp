#include "tools/trace/decode/fields.h"

#include <fmt/core.h>

#include <array>

#include "hcasim/card/work.h"
#include "tools/trace/decode/part_reader.h"

namespace hcasim::trace {
namespace {

void read_data_segment(PartReader& in) {
    in.part("Data segment", sizeof(card::DataSegment))
        .number("byte count", 0)
        .hex("lkey", 4)
        .wide("address", 8);
}

std::string_view transport_name(ib::Transport transport) {
    switch (transport) {
        case ib::Transport::rc:
            return "RC";
        case ib::Transport::uc:
            return "UC";
        case ib::Transport::ud:
            return "UD";
        case ib::Transport::xrc:
            return "XRC";
    }
    return "unknown";
}

void read_extended_headers(PartReader& in, const ib::Headers& headers) {
    const ib::Operation operation = headers.operation;
    if (headers.transport == ib::Transport::ud) {
        in.part("Datagram header (DETH)", 8).hex("Q_Key", 0).hex("source QPN", 4, 23, 0);
    }
    if (headers.transport == ib::Transport::xrc && !ib::is_response(operation)) {
        in.part("XRC header", 4).hex("SRQ number", 0, 23, 0);
    }
    if (ib::has_reth(operation)) {
        in.part("RDMA header (RETH)", 16).wide("address", 0).hex("rkey", 8).number("length", 12);
    }
    if (ib::is_atomic(operation)) {
        in.part("Atomic header", 28)
            .wide("address", 0)
            .hex("rkey", 8)
            .wide("swap or add", 12)
            .wide("compare", 20);
    }
    if (ib::has_aeth(operation)) {
        const std::string_view refusal = ib::aeth::is_rnr_nak(headers.syndrome) ? "RNR NAK" : "NAK";
        in.part("Acknowledge header (AETH)", 4);
        in.named("syndrome", 0, 31, 24, ib::aeth::is_ack(headers.syndrome) ? "ACK" : refusal)
            .number("MSN", 0, 23, 0);
    }
    if (operation == ib::Operation::atomic_acknowledge) {
        in.part("Atomic acknowledge header", 8).wide("original value", 0);
    }
    if (ib::has_immediate(operation)) {
        in.part("Immediate data", 4).hex("value", 0);
    }
    if (ib::has_invalidate(operation)) {
        in.part("Invalidate header (IETH)", 4).hex("rkey", 0);
    }
}

}  // namespace

std::string_view syndrome_name(card::Syndrome syndrome) {
    using card::Syndrome;
    constexpr std::pair<Syndrome, std::string_view> names[] = {
        {Syndrome::local_length, "LOC_LEN_ERR"},      {Syndrome::local_qp_operation, "LOC_QP_OP_ERR"},
        {Syndrome::local_protection, "LOC_PROT_ERR"}, {Syndrome::flushed, "WR_FLUSH_ERR"},
        {Syndrome::window_bind, "MW_BIND_ERR"},       {Syndrome::bad_response, "BAD_RESP_ERR"},
        {Syndrome::local_access, "LOC_ACCESS_ERR"},   {Syndrome::remote_invalid_request, "REM_INV_REQ_ERR"},
        {Syndrome::remote_access, "REM_ACCESS_ERR"},  {Syndrome::remote_operation, "REM_OP_ERR"},
        {Syndrome::retry_exceeded, "RETRY_EXC_ERR"},  {Syndrome::rnr_retry_exceeded, "RNR_RETRY_EXC_ERR"},
        {Syndrome::remote_aborted, "REM_ABORT_ERR"},
    };
    for (const auto& [code, name] : names) {
        if (code == syndrome) {
            return name;
        }
    }
    return "GENERAL_ERR";
}

void read_remote_segments(PartReader& in, card::Opcode opcode) {
    if (card::is_write(opcode) || opcode == card::Opcode::read || card::is_atomic(opcode)) {
        in.part("Remote address segment", sizeof(card::RemoteAddressSegment))
            .wide("address", 0)
            .hex("rkey", 8);
    }
    if (card::is_atomic(opcode)) {
        in.part("Atomic segment", sizeof(card::AtomicSegment)).wide("swap or add", 0).wide("compare", 8);
    }
}

void read_data(PartReader& in, std::string_view wqe) {
    while (in.offset() < wqe.size()) {
        if (const auto segment = read_at<card::DataSegment>(wqe, in.offset()); segment.is_inline()) {
            const std::uint32_t size =
                card::inline_header_bytes + (segment.byte_count.get() & ~card::inline_flag);
            in.part("Inline data", std::size_t{card::ceil_div(size, card::wqe_unit)} * card::wqe_unit)
                .flag("inline", 0, 31)
                .number("byte count", 0, 30, 0);
        } else {
            read_data_segment(in);
        }
    }
}

Decoded decode_send_wqe(Evidence::Kind kind, std::string_view wqe, ib::Transport transport) {
    return kind == Evidence::Kind::mlx5_send_wqe ? decode_mlx5_wqe(wqe, transport)
                                                 : decode_mlx4_wqe(wqe, transport);
}

Decoded decode_cqe(Evidence::Kind kind, std::string_view cqe) {
    return kind == Evidence::Kind::mlx5_cqe ? decode_mlx5_cqe(cqe) : decode_mlx4_cqe(cqe);
}

Decoded decode_receive_wqe(std::string_view wqe) {
    PartReader in(wqe);
    while (in.offset() < wqe.size()) {
        read_data_segment(in);
    }
    return in.done();
}

Decoded decode_packet(std::string_view head, std::size_t size) {
    const std::optional<ib::Headers> headers = decode_head(head, size);
    PartReader in(head);
    if (!headers) {
        return in.part("Not a packet", head.size()).done();
    }
    in.part("Local route header (LRH)", ib::lrh_size).number("virtual lane", 0, 31, 28);
    in.number("service level", 0, 23, 20).number("DLID", 0, 15, 0).number("length in 4 bytes", 4, 26, 16);
    in.number("SLID", 4, 15, 0);
    if (headers->global) {
        in.part("Global route header (GRH)", ib::grh_size)
            .hex("traffic class", 0, 27, 20)
            .hex("flow label", 0, 19, 0);
        in.number("hop limit", 4, 7, 0).wide("source GUID", 16).wide("destination GUID", 32);
    }
    const std::string name = fmt::format(
        "{} {}", transport_name(headers->transport),
        // Whether it is an ACK or a NAK stands in the syndrome.
        headers->operation == ib::Operation::acknowledge ? "ACKNOWLEDGE" : upper_case(packet_name(*headers)));
    in.part("Base transport header (BTH)", ib::bth_size)
        .named("opcode", 0, 31, 24, name)
        .flag("solicited", 0, 23);
    in.number("pad bytes", 0, 21, 20).hex("P_Key", 0, 15, 0).hex("destination QPN", 4, 23, 0);
    in.flag("ACK requested", 8, 31).hex("PSN", 8, 23, 0);
    read_extended_headers(in, *headers);
    if (headers->payload_size > 0) {
        constexpr std::uint32_t shown_payload = 16;
        in.part("Payload", std::min(headers->payload_size, shown_payload));
        in.text("bytes", std::to_string(headers->payload_size));
    }
    return in.done();
}

}  // namespace hcasim::trace
