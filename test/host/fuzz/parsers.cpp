// Each parser gets a block of exactly the input's size, so that ASan sees any read beyond it.
#include <array>
#include <cstring>

#include "hcasim/ib/headers.h"
#include "hcasim/mlx4/limits.h"
#include "hcasim/mlx4/wqe.h"
#include "hcasim/mlx5/wqe.h"
#include "model/hca/family.h"
#include "model/transport/responder.h"
#include "model/transport/send_request.h"
#include "test/host/fuzz/fuzz.h"

namespace hcasim::fuzz {
namespace {

void append_big_endian(Bytes& bytes, std::uint64_t value, int size) {
    while (size-- > 0) {
        bytes.push_back(static_cast<std::uint8_t>(value >> 8 * size));
    }
}

// What a responder makes of a packet that parses.
void feed_responder(Dice& dice, const ib::Headers& headers) {
    static model::Responder responder;
    if (dice.chance(0.05)) {
        responder = {};
        responder.start(dice.below(4), 256U << dice.below(5));
        responder.set_read_slots(dice.below(4));
    }
    if (headers.transport == ib::Transport::ud || ib::is_response(headers.operation)) {
        return;
    }
    const model::Responder::Verdict verdict = responder.judge(headers);
    if (verdict == model::Responder::Verdict::execute) {
        responder.accept(headers);
        FUZZ_CHECK(!ib::is_write(headers.operation) ||
                   responder.message().offset <= responder.message().length);
    } else if (verdict == model::Responder::Verdict::duplicate) {
        responder.repeat(headers);
    }
}

}  // namespace

Bytes plausible_wqe(Dice& dice, bool datagram, std::uint64_t address, std::uint32_t key) {
    constexpr std::array<std::uint8_t, 12> opcodes = {0x0a, 0x0b, 0x01, 0x08, 0x09, 0x10,
                                                      0x11, 0x12, 0x00, 0x18, 0x19, 0x1b};
    const auto opcode = static_cast<mlx4::Opcode>(opcodes[dice.below(datagram ? 2 : opcodes.size())]);
    const bool is_atomic = mlx4::is_atomic(opcode);
    Bytes wqe;
    append_big_endian(wqe, static_cast<std::uint8_t>(opcode), 4);
    append_big_endian(wqe, 0, 4);
    append_big_endian(wqe, dice.chance(0.5) ? 0xc : 0, 4);
    append_big_endian(wqe, key, 4);
    if (datagram) {
        wqe.resize(wqe.size() + sizeof(mlx4::DatagramSegment));
    } else if (!mlx4::is_send(opcode)) {
        append_big_endian(wqe, address + 8 * dice.below(64), 8);
        append_big_endian(wqe, std::uint64_t{key} << 32, 8);
        wqe.resize(wqe.size() + (is_atomic ? sizeof(mlx4::AtomicSegment) : 0));
    }
    for (std::uint64_t left = is_atomic ? 1 : dice.below(4); left > 0; --left) {
        const bool is_inline = !is_atomic && dice.chance(0.2);
        append_big_endian(wqe,
                          is_inline   ? mlx4::inline_flag + dice.below(13)
                          : is_atomic ? 8
                                      : dice.below(3000),
                          4);
        append_big_endian(wqe, key, 4);
        append_big_endian(wqe, address + dice.below(1000), 8);
    }
    wqe[7] = static_cast<std::uint8_t>(wqe.size() / mlx4::wqe_unit);
    return wqe;
}

namespace {

// The segments for remote addresses, atomics and data are the same in both families.
Bytes plausible_mlx5_wqe(Dice& dice, bool datagram, bool is_xrc) {
    Bytes wqe = plausible_wqe(dice, datagram, 0x1000, 0x100);
    const auto body = wqe.begin() + sizeof(mlx5::WqeControl);
    if (datagram) {
        const bool is_global = dice.chance(0.5);
        body[8] = is_global ? 0x80 : 0;
        wqe.erase(body + sizeof(mlx5::LocalAddress) + (is_global ? sizeof(mlx5::GlobalAddress) : 0),
                  body + sizeof(mlx4::DatagramSegment));
    } else if (wqe[3] >= static_cast<std::uint8_t>(card::Opcode::bind_window)) {
        wqe[3] = mlx5::key_change_opcode;
        wqe.insert(body, sizeof(mlx5::KeyChangeControl) + sizeof(mlx5::KeyContext),
                   dice.chance(0.5) ? 0 : 0x40);
    } else if (is_xrc) {
        wqe.insert(body, sizeof(mlx5::XrcSegment), 0);
    }
    wqe[7] = static_cast<std::uint8_t>(wqe.size() / card::wqe_unit);
    return wqe;
}

void spoil_and_parse(Dice& dice, Outcomes& outcomes, const model::Family& family, model::Service service,
                     Bytes draft) {
    draft.resize(dice.chance(0.8) ? draft.size() : mlx4::wqe_unit * (1 + dice.below(64)));
    spoil(dice, draft.data(), draft.size());
    const Bytes wqe(draft.begin(), draft.end());

    model::SendRequest request;
    family.parse_wqe(wqe.data(), static_cast<std::uint32_t>(wqe.size()), service, request);
    outcomes["refused"] += request.failed() ? 1 : 0;
    outcomes["accepted"] += request.failed() ? 0 : 1;
    if (request.failed()) {
        return;
    }
    std::uint64_t total = 0;
    for (const model::Segment& segment : request.segments) {
        total += segment.length;
        FUZZ_CHECK(!segment.is_inline || segment.address + segment.length <= request.data.size());
    }
    FUZZ_CHECK(total == request.length && total <= mlx4::limits::max_message_bytes);
    FUZZ_CHECK(service != model::Service::ud || total <= ib::max_payload_size);
}

}  // namespace

void fuzz_wqe(Dice& dice, Outcomes& outcomes) {
    const auto service = static_cast<model::Service>(dice.below(5));
    spoil_and_parse(dice, outcomes, model::mlx4_family(), service,
                    plausible_wqe(dice, service == model::Service::ud, 0x1000, 0x100));
}

void fuzz_mlx5_wqe(Dice& dice, Outcomes& outcomes) {
    const auto service = static_cast<model::Service>(dice.below(5));
    spoil_and_parse(
        dice, outcomes, model::mlx5_family(), service,
        plausible_mlx5_wqe(dice, service == model::Service::ud, service == model::Service::xrc_initiator));
}

void fuzz_packet(Dice& dice, Outcomes& outcomes) {
    constexpr std::array transports = {ib::Transport::rc, ib::Transport::uc, ib::Transport::ud,
                                       ib::Transport::xrc};
    ib::Headers drawn;
    drawn.transport = transports[dice.below(transports.size())];
    drawn.operation = static_cast<ib::Operation>(dice.below(0x18));
    drawn.global = dice.chance(0.3);
    drawn.psn = dice.below(8);
    drawn.payload_size = dice.chance(0.5) ? dice.below(9) : 256U << dice.below(5);
    drawn.length = drawn.payload_size * (1 + dice.below(2));
    Bytes draft(2 * std::size_t{ib::max_packet_size});
    const std::uint32_t size = ib::encode(drawn, draft.data());
    spoil(dice, draft.data(), dice.chance(0.2) ? 0 : std::min(size, 100U));
    const Bytes packet(draft.data(), draft.data() + (dice.chance(0.8) ? size : dice.below(size + 64)));

    const std::optional<ib::Headers> headers = ib::decode(packet.data(), packet.size());
    outcomes["refused"] += headers ? 0 : 1;
    outcomes["accepted"] += headers ? 1 : 0;
    if (!headers) {
        return;
    }
    FUZZ_CHECK(headers->payload_size <= ib::max_payload_size);
    FUZZ_CHECK(ib::payload_offset(*headers) + headers->payload_size + ib::icrc_size + ib::vcrc_size <=
               packet.size());
    const auto again = ib::decode(draft.data(), ib::encode(*headers, draft.data()));
    FUZZ_CHECK(again && again->operation == headers->operation && again->psn == headers->psn &&
               again->address == headers->address && again->payload_size == headers->payload_size);
    feed_responder(dice, *headers);
}

}  // namespace hcasim::fuzz
