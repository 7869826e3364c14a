#include "hcasim/mlx5/entries.h"

#include "tools/trace/decode/part_reader.h"

namespace hcasim::trace {
namespace {

std::string name_of_mlx5_opcode(std::uint8_t code) {
    return code == mlx5::key_change_opcode ? "UMR" : upper_case(opcode_name(card::Opcode{code}));
}

std::string_view name_of_cqe_kind(mlx5::CqeKind kind) {
    using mlx5::CqeKind;
    constexpr std::pair<CqeKind, std::string_view> names[] = {
        {CqeKind::request, "request"},
        {CqeKind::received_write_immediate, "received WRITE_IMMEDIATE"},
        {CqeKind::received_send, "received SEND"},
        {CqeKind::received_send_immediate, "received SEND_IMMEDIATE"},
        {CqeKind::received_send_invalidate, "received SEND_INVALIDATE"},
        {CqeKind::request_error, "error of a request"},
        {CqeKind::receive_error, "error of a receive"},
    };
    const auto* found = std::find_if(std::begin(names), std::end(names),
                                     [&](const auto& name) { return name.first == kind; });
    return found != std::end(names) ? found->second : "unknown";
}

void read_address(PartReader& in, std::string_view wqe) {
    const auto local = read_at<mlx5::LocalAddress>(wqe, in.offset());
    in.part("Address", sizeof local).hex("Q_Key", 0).flag("extended", 8, 31).hex("remote QPN", 8, 23, 0);
    in.number("service level", 12, 27, 24).number("DLID", 12, 15, 0);
    if ((local.remote_qpn.get() & mlx5::LocalAddress::extended_flag) != 0) {
        in.part("Global address", sizeof(mlx5::GlobalAddress))
            .number("hop limit", 8, 7, 0)
            .flag("GRH", 12, 30);
        in.number("source GID index", 12, 27, 20).wide("destination GUID", 24);
    }
}

}  // namespace

Decoded decode_mlx5_wqe(std::string_view wqe, ib::Transport transport) {
    const auto control = read_at<mlx5::WqeControl>(wqe);
    PartReader in(wqe);
    in.part("Control segment", sizeof control)
        .number("WQE index", 0, 23, 8)
        .named("opcode", 0, 7, 0, name_of_mlx5_opcode(control.opcode()));
    in.hex("QPN", 4, 31, 8)
        .number("size in 16 bytes", 4, 5, 0)
        .flag("fence", 8, 7)
        .flag("signalled", 8, 3)
        .flag("solicited", 8, 1)
        .hex("immediate", 12);
    if (control.opcode() == mlx5::key_change_opcode) {
        in.part("UMR control segment", sizeof(mlx5::KeyChangeControl))
            .hex("flags", 0, 31, 24)
            .wide("mask", 8);
        in.part("Key context", sizeof(mlx5::KeyContext))
            .flag("free", 0, 30)
            .hex("access", 0, 15, 8)
            .hex("tag", 4, 7, 0)
            .wide("address", 16)
            .wide("length", 24);
        read_data(in, wqe.substr(0, in.offset() + sizeof(card::DataSegment)));
        return in.done();
    }
    if (transport == ib::Transport::xrc) {
        in.part("XRC segment", sizeof(mlx5::XrcSegment)).hex("SRQ number", 0, 23, 0);
    } else if (transport == ib::Transport::ud) {
        read_address(in, wqe);
    }
    read_remote_segments(in, card::Opcode{control.opcode()});
    read_data(in, wqe);
    return in.done();
}

Decoded decode_mlx5_cqe(std::string_view cqe) {
    const auto entry = read_at<mlx5::Cqe64>(cqe);
    PartReader in(cqe);
    if ((entry.kind_owner & mlx5::Cqe64::payload_in_32_bytes) != 0) {
        in.part("Payload, scattered to the CQE", sizeof entry / 2);
    } else {
        in.part("Source", sizeof entry / 2)
            .number("source LID", 20, 15, 0)
            .number("GRH", 24, 29, 28)
            .hex("source QPN", 24, 23, 0);
    }
    in.part("Completion", sizeof entry / 2).hex("SRQ number", 0, 23, 0);
    if (entry.is_error()) {
        in.hex("vendor syndrome", 20, 15, 8).named("syndrome", 20, 7, 0, syndrome_name(entry.syndrome()));
    } else {
        in.hex("immediate", 4).number("byte count", 12).wide("timestamp", 16);
    }
    if (entry.is_send()) {
        in.named("WQE opcode", 24, 31, 24, name_of_mlx5_opcode(entry.opcode_qpn.get() >> 24));
    }
    in.hex("local QPN", 24, 23, 0)
        .number("WQE index", 28, 31, 16)
        .named("opcode", 28, 7, 4, name_of_cqe_kind(entry.kind()));
    return in.number("owner", 28, 0, 0).done();
}

}  // namespace hcasim::trace
