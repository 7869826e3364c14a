#include <array>

#include "hcasim/mlx4/cqe.h"
#include "hcasim/mlx4/wqe.h"
#include "tools/trace/decode/part_reader.h"

namespace hcasim::trace {
namespace {

void read_opcode_segments(PartReader& in, card::Opcode opcode, bool datagram) {
    if (card::is_send(opcode) && datagram) {
        in.part("Datagram segment", sizeof(mlx4::DatagramSegment))
            .number("port", 0, 25, 24)
            .flag("GRH", 4, 23);
        in.number("DLID", 4, 15, 0)
            .number("service level", 12, 31, 28)
            .hex("remote QPN", 32)
            .hex("Q_Key", 36);
    } else if (opcode == card::Opcode::bind_window) {
        in.part("Bind segment", sizeof(mlx4::BindSegment)).hex("access", 0).flag("type 2", 4, 31);
        in.hex("new rkey", 8).hex("lkey", 12).wide("address", 16).wide("length", 24);
    } else if (opcode == card::Opcode::local_invalidate) {
        in.part("Invalidate segment", sizeof(mlx4::LocalInvalidateSegment)).hex("key", 8);
    } else if (opcode == card::Opcode::fast_register) {
        in.part("Fast register segment", sizeof(mlx4::FastRegisterSegment)).hex("access", 0).hex("key", 4);
        in.wide("page list", 8).wide("IOVA", 16).wide("length", 24).number("log2 page size", 36);
    }
    read_remote_segments(in, opcode);
}

std::string cqe_opcode_name(const mlx4::Cqe& cqe) {
    constexpr std::array<const char*, 4> received = {"WRITE_IMMEDIATE", "SEND", "SEND_IMMEDIATE",
                                                     "SEND_INVALIDATE"};
    if (cqe.is_error()) {
        return "error";
    }
    if (cqe.is_send()) {
        return upper_case(opcode_name(static_cast<card::Opcode>(cqe.opcode())));
    }
    return cqe.opcode() < received.size() ? std::string("received ") + received[cqe.opcode()] : "unknown";
}

}  // namespace

Decoded decode_mlx4_wqe(std::string_view wqe, ib::Transport transport) {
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
    read_opcode_segments(in, control.opcode(), transport == ib::Transport::ud);
    read_data(in, wqe);
    return in.done();
}

Decoded decode_mlx4_cqe(std::string_view cqe) {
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
