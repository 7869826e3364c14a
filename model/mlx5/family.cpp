#include "model/hca/family.h"

#include <cstring>

#include "hcasim/mlx5/entries.h"
#include "hcasim/mlx5/uar.h"
#include "model/mlx5/ring_reader.h"
#include "model/mlx5/send_wqe.h"

namespace hcasim::model {

namespace {

mlx5::CqeKind kind_of_cqe(const CompletionEntry& entry) {
    using mlx5::CqeKind;
    if (entry.kind == CompletionEntry::Kind::resize) {
        return CqeKind::resize;
    }
    if (entry.kind == CompletionEntry::Kind::send) {
        return entry.is_error() ? CqeKind::request_error : CqeKind::request;
    }
    if (entry.is_error()) {
        return CqeKind::receive_error;
    }
    switch (entry.opcode) {
        case card::Opcode::write_immediate:
            return CqeKind::received_write_immediate;
        case card::Opcode::send_immediate:
            return CqeKind::received_send_immediate;
        case card::Opcode::send_invalidate:
            return CqeKind::received_send_invalidate;
        default:
            return CqeKind::received_send;
    }
}

std::uint32_t code_in_wqe(card::Opcode opcode) {
    const bool changes_key = opcode == card::Opcode::bind_window || opcode == card::Opcode::local_invalidate;
    return changes_key ? mlx5::key_change_opcode : static_cast<std::uint32_t>(opcode);
}

// On Ethernet, the place of the service level says which header the first 40 bytes of a datagram hold.
std::uint32_t level_or_framing(const CompletionEntry& entry) {
    constexpr std::uint32_t has_udp = 8;
    const std::array<std::uint32_t, 4> fields = {entry.service_level, 0, has_udp | 1, has_udp | 2};
    return fields.at(static_cast<std::size_t>(entry.framing));
}

class Mlx5Family final : public Family {
public:
    Mlx5Family()
        : Family({"mlx5", mlx5::bar_bytes, sizeof(mlx5::Cqe64), sizeof(mlx5::Eqe64), true,
                  Evidence::Kind::mlx5_send_wqe, Evidence::Kind::mlx5_cqe}) {}

    Ringing decode_store(std::uint64_t offset, const std::uint8_t* bytes, std::uint32_t size) const override {
        using mlx5::CqArming;
        using mlx5::EqUpdate;
        const auto uar = static_cast<std::uint32_t>(offset / card::uar_page_bytes);
        const auto place = static_cast<std::uint32_t>(offset % card::uar_page_bytes);
        if (place >= mlx5::first_register_offset) {
            if (place % card::blueflame_half_bytes != 0 || size != mlx5::send_doorbell_bytes) {
                return {Ringing::Kind::blueflame_part, uar};
            }
            std::array<std::uint8_t, WqeHead::size> start{};
            std::memcpy(start.data(), bytes, size);
            return {Ringing::Kind::send, uar, head_of(start.data())};
        }
        if (place == CqArming::offset && size == sizeof(CqArming)) {
            const auto arming = load<CqArming>(bytes);
            const std::uint32_t word = arming.command_index.get();
            const auto command =
                (word & CqArming::solicited_flag) != 0 ? card::ArmCommand::solicited : card::ArmCommand::any;
            return {
                Ringing::Kind::cq,
                uar,
                {},
                {arming.cqn.get() & card::mask_24_bits, word & card::mask_24_bits, command, word >> 28 & 3}};
        }
        if ((place == EqUpdate::arming_offset || place == EqUpdate::plain_offset) &&
            uar < card::first_user_uar && size == sizeof(EqUpdate)) {
            const std::uint32_t word = load<EqUpdate>(bytes).eqn_index.get();
            return {Ringing::Kind::eq,
                    uar,
                    {},
                    {word >> 24, word & card::mask_24_bits,
                     place == EqUpdate::arming_offset ? std::optional(card::ArmCommand::any) : std::nullopt}};
        }
        return {};
    }

    RegisterWrite arm_cq(std::uint32_t uar, const Arming& arming) const override {
        const std::uint32_t command =
            arming.command == card::ArmCommand::solicited ? mlx5::CqArming::solicited_flag : 0;
        const mlx5::CqArming doorbell{
            card::Be32((arming.sequence & 3) << 28 | command | (arming.consumer_index & card::mask_24_bits)),
            card::Be32(arming.number)};
        return RegisterWrite::of(card::uar_offset(uar) + mlx5::CqArming::offset, doorbell);
    }

    RegisterWrite arm_eq(const Arming& arming) const override {
        return RegisterWrite::of(
            mlx5::EqUpdate::arming_offset,
            card::Be32(arming.number << 24 | (arming.consumer_index & card::mask_24_bits)));
    }

    WqeHead head_of(const std::uint8_t* wqe) const override {
        const auto control = load<mlx5::WqeControl>(wqe);
        return {control.qpn(), control.index(), control.bytes(),
                control.has(mlx5::WqeControl::completion_flag)};
    }

    void parse_wqe(const std::uint8_t* wqe, std::uint32_t size, Service service,
                   SendRequest& request) const override {
        parse_mlx5_wqe(wqe, size, service, request);
    }

    std::unique_ptr<SendRingReader> make_ring_reader(WqeFetch& fetch,
                                                     const config::HcaParameters& hca) const override {
        return std::make_unique<IndexedReader>(fetch, hca);
    }

    RegisterWrite build_wqe(const KernelDatagram& datagram, std::uint8_t* slot) const override {
        struct {
            mlx5::WqeControl control;
            mlx5::LocalAddress local;
            mlx5::GlobalAddress global;
            card::DataSegment data;
        } wqe{};
        static_assert(card::ceil_div(sizeof wqe, card::wqe_chunk) * card::wqe_chunk ==
                      KernelDatagram::stride);
        const std::uint16_t index = datagram.index * (KernelDatagram::stride / card::wqe_chunk);
        wqe.control.index_opcode.set(index << 8 | code_in_wqe(card::Opcode::send));
        wqe.control.qpn_size.set(datagram.qpn << 8 | sizeof wqe / card::wqe_unit);
        wqe.control.flags.set(mlx5::WqeControl::completion_flag);
        wqe.local.qkey.set(datagram.qkey);
        wqe.local.remote_qpn.set(datagram.remote_qpn | mlx5::LocalAddress::extended_flag);
        wqe.local.dlid.set(datagram.path.dlid);
        wqe.global.hop_limit = datagram.path.hop_limit;
        wqe.global.grh_index_flow.set(datagram.path.gid_index << 20);
        wqe.global.dgid = datagram.path.dgid;
        wqe.data = datagram.data;
        std::memcpy(slot, &wqe, sizeof wqe);
        return RegisterWrite::of(card::uar_offset(datagram.uar) + mlx5::first_register_offset,
                                 load<std::uint64_t>(slot));
    }

    void encode_cqe(const CompletionEntry& entry, bool owner, std::uint8_t* slot,
                    std::uint32_t size) const override {
        using mlx5::Cqe64;
        Cqe64 cqe{};
        cqe.source_lid.set(entry.source_lid);
        cqe.flags_qpn.set((entry.has_grh ? Cqe64::grh_flag : 0) | level_or_framing(entry) << 24 |
                          entry.source_qpn);
        cqe.srqn.set(entry.srqn.value_or(0));
        cqe.immediate.set(entry.immediate);
        cqe.byte_count.set(entry.byte_count);
        cqe.timestamp.set(entry.is_error() ? card::usual_vendor_syndrome(entry.syndrome) << 8 |
                                                 static_cast<std::uint8_t>(entry.syndrome)
                                           : entry.timestamp.value_or(0));
        cqe.opcode_qpn.set((entry.kind == CompletionEntry::Kind::send ? code_in_wqe(entry.opcode) << 24 : 0) |
                           entry.qpn);
        cqe.wqe_index.set(entry.wqe_index);
        cqe.kind_owner = static_cast<std::uint8_t>(kind_of_cqe(entry)) << 4 | (owner ? Cqe64::owner_flag : 0);
        const bool is_small = entry.byte_count <= sizeof cqe / 2;
        if (entry.payload != nullptr) {
            cqe.kind_owner |= is_small ? Cqe64::payload_in_32_bytes : Cqe64::payload_in_64_bytes;
        }
        std::uint8_t* const place = slot + size - sizeof cqe;
        std::memcpy(place, &cqe, sizeof cqe);
        if (entry.payload != nullptr) {
            std::memcpy(is_small ? place : slot, entry.payload, entry.byte_count);
        }
    }

    std::optional<CompletionEntry> decode_cqe(const std::uint8_t* slot, std::uint32_t size,
                                              bool owner) const override {
        const auto cqe = load<mlx5::Cqe64>(slot + size - sizeof(mlx5::Cqe64));
        if (cqe.owner() != owner || cqe.kind() == mlx5::CqeKind::invalid) {
            return std::nullopt;
        }
        CompletionEntry entry;
        entry.kind = cqe.is_send() ? CompletionEntry::Kind::send : CompletionEntry::Kind::receive;
        entry.syndrome = cqe.syndrome();
        entry.qpn = cqe.opcode_qpn.get() & card::mask_24_bits;
        entry.srqn = cqe.srqn.get() != 0 ? std::optional(cqe.srqn.get()) : std::nullopt;
        entry.wqe_index = cqe.wqe_index.get();
        entry.byte_count = cqe.byte_count.get();
        entry.source_lid = cqe.source_lid.get();
        return entry;
    }

    void encode_eqe(const EventEntry& entry, bool owner, std::uint8_t* slot) const override {
        constexpr std::uint32_t overrun = 1;
        mlx5::Eqe64 eqe{};
        eqe.type = entry.type;
        if (entry.type == card::EventType::cq_error) {
            eqe.failed_cqn.set(entry.number);
            eqe.port_syndrome.set(overrun);
        } else if (entry.type == card::EventType::port_change) {
            eqe.subtype = entry.is_port_active ? mlx5::Eqe64::port_active : mlx5::Eqe64::port_down;
            eqe.port_syndrome.set(1U << 28);
        } else {
            eqe.queue_number.set(entry.number);
        }
        eqe.owner = owner ? 1 : 0;
        std::memcpy(slot, &eqe, sizeof eqe);
    }

    std::optional<EventEntry> decode_eqe(const std::uint8_t* slot, bool owner) const override {
        const auto eqe = load<mlx5::Eqe64>(slot);
        const card::Be32 number = eqe.type == card::EventType::cq_error ? eqe.failed_cqn : eqe.queue_number;
        const EventEntry entry{eqe.type, number.get() & card::mask_24_bits,
                               eqe.subtype == mlx5::Eqe64::port_active};
        return ((eqe.owner & 1) != 0) == owner ? std::optional(entry) : std::nullopt;
    }

    std::uint8_t unused_fill(bool owner) const override {
        return static_cast<std::uint8_t>(mlx5::CqeKind::invalid) << 4 | (owner ? 0 : mlx5::Cqe64::owner_flag);
    }
};

}  // namespace

const Family& mlx5_family() {
    static const Mlx5Family family;
    return family;
}

}  // namespace hcasim::model
