#include "tools/trace/decode/fields.h"

#include <fmt/core.h>

#include <array>

#include "hcasim/mlx4/cqe.h"
#include "tools/trace/decode/summary.h"

namespace hcasim::trace {
namespace {

// Takes parts off the front of big-endian bytes. A field is given as the data sheets give it: by the offset
// of its 32-bit word in the part, and its highest and lowest bit.
class PartReader {
public:
    explicit PartReader(std::string_view bytes) : bytes_(bytes) {}

    std::size_t offset() const { return next_; }
    Decoded done() { return std::move(parts_); }

    PartReader& part(std::string_view title, std::size_t size) {
        parts_.push_back(
            {title, next_, std::string(bytes_.substr(std::min(next_, bytes_.size()), size)), {}});
        next_ += size;
        return *this;
    }
    PartReader& text(std::string_view name, std::string value) {
        parts_.back().fields.push_back({name, std::move(value)});
        return *this;
    }
    PartReader& number(std::string_view name, std::size_t word, int high = 31, int low = 0) {
        return text(name, std::to_string(bits(word, high, low)));
    }
    PartReader& hex(std::string_view name, std::size_t word, int high = 31, int low = 0) {
        return text(name, fmt::format("{:#x}", bits(word, high, low)));
    }
    PartReader& named(std::string_view name, std::size_t word, int high, int low, std::string_view meaning) {
        return text(name, fmt::format("{:#04x} {}", bits(word, high, low), meaning));
    }
    PartReader& flag(std::string_view name, std::size_t word, int bit) {
        return text(name, bits(word, bit, bit) != 0 ? "yes" : "no");
    }
    PartReader& wide(std::string_view name, std::size_t word) {
        return text(name, fmt::format("{:#x}", read_at<mlx4::Be64>(parts_.back().bytes, word).get()));
    }

private:
    std::uint32_t bits(std::size_t word, int high, int low) const {
        return read_at<mlx4::Be32>(parts_.back().bytes, word).get() << (31 - high) >> (31 - high + low);
    }

    std::string_view bytes_;
    std::size_t next_ = 0;
    Decoded parts_;
};

void read_data_segment(PartReader& in) {
    in.part("Data segment", sizeof(mlx4::DataSegment))
        .number("byte count", 0)
        .hex("lkey", 4)
        .wide("address", 8);
}

void read_opcode_segments(PartReader& in, mlx4::Opcode opcode, bool datagram) {
    if (mlx4::is_send(opcode) && datagram) {
        in.part("Datagram segment", sizeof(mlx4::DatagramSegment))
            .number("port", 0, 25, 24)
            .flag("GRH", 4, 23);
        in.number("DLID", 4, 15, 0)
            .number("service level", 12, 31, 28)
            .hex("remote QPN", 32)
            .hex("Q_Key", 36);
    } else if (mlx4::is_write(opcode) || opcode == mlx4::Opcode::read || mlx4::is_atomic(opcode)) {
        in.part("Remote address segment", sizeof(mlx4::RemoteAddressSegment))
            .wide("address", 0)
            .hex("rkey", 8);
    } else if (opcode == mlx4::Opcode::bind_window) {
        in.part("Bind segment", sizeof(mlx4::BindSegment)).hex("access", 0).flag("type 2", 4, 31);
        in.hex("new rkey", 8).hex("lkey", 12).wide("address", 16).wide("length", 24);
    } else if (opcode == mlx4::Opcode::local_invalidate) {
        in.part("Invalidate segment", sizeof(mlx4::LocalInvalidateSegment)).hex("key", 8);
    } else if (opcode == mlx4::Opcode::fast_register) {
        in.part("Fast register segment", sizeof(mlx4::FastRegisterSegment)).hex("access", 0).hex("key", 4);
        in.wide("page list", 8).wide("IOVA", 16).wide("length", 24).number("log2 page size", 36);
    }
    if (mlx4::is_atomic(opcode)) {
        in.part("Atomic segment", sizeof(mlx4::AtomicSegment)).wide("swap or add", 0).wide("compare", 8);
    }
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

std::string_view syndrome_name(mlx4::Syndrome syndrome) {
    using mlx4::Syndrome;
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

std::string cqe_opcode_name(const mlx4::Cqe& cqe) {
    constexpr std::array<const char*, 4> received = {"WRITE_IMMEDIATE", "SEND", "SEND_IMMEDIATE",
                                                     "SEND_INVALIDATE"};
    if (cqe.is_error()) {
        return "error";
    }
    if (cqe.is_send()) {
        return upper_case(opcode_name(static_cast<mlx4::Opcode>(cqe.opcode())));
    }
    return cqe.opcode() < received.size() ? std::string("received ") + received[cqe.opcode()] : "unknown";
}

}  // namespace

Decoded decode_send_wqe(std::string_view wqe, bool datagram) {
    const auto control = read_at<mlx4::ControlSegment>(wqe);
    PartReader in(wqe);
    in.part("Control segment", sizeof control).number("owner", 0, 31, 31);
    in.named("opcode", 0, 4, 0, upper_case(opcode_name(control.opcode())));
    if (control.qpn() != 0) {
        in.number("WQE counter (BlueFlame)", 0, 23, 8).hex("QPN (BlueFlame)", 4, 31, 8);
    }
    in.flag("fence", 4, 6)
        .number("size in 16 bytes", 4, 5, 0)
        .flag("signalled", 8, 3)
        .flag("solicited", 8, 1);
    in.hex("immediate", 12);
    read_opcode_segments(in, control.opcode(), datagram);
    while (in.offset() < wqe.size()) {
        if (read_at<mlx4::DataSegment>(wqe, in.offset()).is_inline()) {
            in.part("Inline data", data_size_at(wqe, in.offset()))
                .flag("inline", 0, 31)
                .number("byte count", 0, 30, 0);
        } else {
            read_data_segment(in);
        }
    }
    return in.done();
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

Decoded decode_cqe(std::string_view cqe) {
    const auto entry = read_at<mlx4::Cqe>(cqe);
    PartReader in(cqe);
    in.part("Completion", sizeof entry).hex("local QPN", 0, 23, 0);
    if (entry.is_error()) {
        in.hex("vendor syndrome", 24, 15, 8).named("syndrome", 24, 7, 0, syndrome_name(entry.syndrome));
    } else if (entry.is_send()) {
        in.number("byte count", 20);
    } else {
        in.hex("immediate", 4).flag("GRH", 8, 31).hex("source QPN", 8, 23, 0).number("source LID", 12, 15, 0);
        in.number("byte count", 20);
    }
    in.number("WQE index", 24, 31, 16).number("owner", 28, 7, 7).flag("send queue", 28, 6);
    return in.named("opcode", 28, 4, 0, cqe_opcode_name(entry)).done();
}

}  // namespace hcasim::trace
