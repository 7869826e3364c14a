#include "model/hca/family.h"

#include <algorithm>
#include <cstring>

#include "hcasim/mlx4/cqe.h"
#include "hcasim/mlx4/doorbell.h"
#include "hcasim/mlx4/eqe.h"
#include "hcasim/mlx4/wqe.h"
#include "model/mlx4/ring_reader.h"
#include "model/mlx4/send_wqe.h"

namespace hcasim::model {

namespace {

mlx4::CqeOpcode receive_opcode(mlx4::Opcode sent) {
    switch (sent) {
        case mlx4::Opcode::write_immediate:
            return mlx4::CqeOpcode::receive_write_immediate;
        case mlx4::Opcode::send_immediate:
            return mlx4::CqeOpcode::receive_send_immediate;
        case mlx4::Opcode::send_invalidate:
            return mlx4::CqeOpcode::receive_send_invalidate;
        default:
            return mlx4::CqeOpcode::receive_send;
    }
}

class Mlx4Family final : public Family {
public:
    Mlx4Family()
        : Family({"mlx4", mlx4::bar_bytes, sizeof(mlx4::Cqe), sizeof(mlx4::Eqe), false,
                  Evidence::Kind::send_wqe, Evidence::Kind::cqe}) {}

    Ringing decode_store(std::uint64_t offset, const std::uint8_t* bytes, std::uint32_t size) const override {
        using mlx4::CqDoorbell;
        using mlx4::EqDoorbell;
        using mlx4::SendDoorbell;
        const auto page = static_cast<std::uint32_t>(offset / mlx4::uar_page_bytes);
        const auto place = static_cast<std::uint32_t>(offset % mlx4::uar_page_bytes);
        if (page >= mlx4::uar_count) {
            return {Ringing::Kind::blueflame_part, page - mlx4::uar_count};
        }
        if (place == SendDoorbell::offset && size == sizeof(SendDoorbell)) {
            return {Ringing::Kind::send, page, {load<SendDoorbell>(bytes).qpn()}};
        }
        if (place == CqDoorbell::offset && size == sizeof(CqDoorbell)) {
            const auto doorbell = load<CqDoorbell>(bytes);
            const bool arms = doorbell.command() == mlx4::ArmCommand::any ||
                              doorbell.command() == mlx4::ArmCommand::solicited;
            return {Ringing::Kind::cq,
                    page,
                    {},
                    {doorbell.cqn(), doorbell.consumer_index(),
                     arms ? std::optional(doorbell.command()) : std::nullopt, doorbell.sequence()}};
        }
        const std::uint32_t eq = (place - EqDoorbell::first_offset) / EqDoorbell::spacing;
        if (page < mlx4::first_user_uar && eq < EqDoorbell::per_page && size == sizeof(EqDoorbell)) {
            const auto doorbell = load<EqDoorbell>(bytes);
            return {Ringing::Kind::eq,
                    page,
                    {},
                    {page * EqDoorbell::per_page + eq, doorbell.consumer_index(),
                     doorbell.arms() ? std::optional(mlx4::ArmCommand::any) : std::nullopt}};
        }
        return {};
    }

    RegisterWrite arm_cq(std::uint32_t uar, const Arming& arming) const override {
        return RegisterWrite::of(
            mlx4::uar_offset(uar) + mlx4::CqDoorbell::offset,
            mlx4::CqDoorbell::of(arming.number, arming.sequence,
                                 arming.command.value_or(mlx4::ArmCommand::any), arming.consumer_index));
    }

    RegisterWrite arm_eq(const Arming& arming) const override {
        return RegisterWrite::of(mlx4::EqDoorbell::offset_of(arming.number),
                                 mlx4::EqDoorbell::of(arming.consumer_index, true));
    }

    WqeHead head_of(const std::uint8_t* wqe) const override {
        const auto control = load<mlx4::ControlSegment>(wqe);
        return {control.qpn(), control.counter(), control.bytes(), control.signalled(), control.owner()};
    }

    void parse_wqe(const std::uint8_t* wqe, std::uint32_t size, Service service,
                   SendRequest& request) const override {
        parse_send_wqe(wqe, size, service, request);
    }

    std::unique_ptr<SendRingReader> make_ring_reader(WqeFetch& fetch,
                                                     const config::HcaParameters& hca) const override {
        return std::make_unique<OwnerBitReader>(fetch, hca);
    }

    RegisterWrite build_wqe(const KernelDatagram& datagram, std::uint8_t* slot) const override {
        using Control = mlx4::ControlSegment;
        constexpr std::uint32_t first_port = 1U << 24;
        struct {
            Control control;
            mlx4::DatagramSegment address;
            mlx4::DataSegment data;
        } wqe{};
        wqe.control.owner_opcode.set(
            (mlx4::owner_bit(datagram.index, datagram.slots) ? Control::owner_flag : 0) |
            static_cast<std::uint32_t>(mlx4::Opcode::send));
        wqe.control.qpn_size.set(sizeof wqe / mlx4::wqe_unit);
        wqe.control.flags.set(Control::completion_flags);
        mlx4::AddressVector& path = wqe.address.path;
        path.port_pd.set(first_port);
        path.dlid.set(datagram.path.dlid);
        path.grh_path_bits = datagram.path.global ? mlx4::AddressVector::grh_flag : 0;
        path.gid_index = datagram.path.gid_index;
        path.hop_limit = datagram.path.hop_limit;
        path.dgid = datagram.path.dgid;
        wqe.address.remote_qpn.set(datagram.remote_qpn);
        wqe.address.qkey.set(datagram.qkey);
        wqe.data = datagram.data;
        std::memcpy(slot, &wqe, sizeof wqe);
        return RegisterWrite::of(mlx4::uar_offset(datagram.uar) + mlx4::SendDoorbell::offset,
                                 mlx4::SendDoorbell::of(datagram.qpn));
    }

    void encode_cqe(const CompletionEntry& entry, bool owner, std::uint8_t* slot,
                    std::uint32_t size) const override {
        const bool is_send = entry.kind == CompletionEntry::Kind::send;
        mlx4::Cqe cqe{};
        cqe.local_qpn.set(entry.qpn);
        cqe.wqe_index.set(entry.wqe_index);
        cqe.byte_count.set(entry.byte_count);
        cqe.immediate.set(entry.immediate);
        cqe.grh_path_qpn.set(entry.is_xrc_receive()
                                 ? entry.srqn.value_or(0)
                                 : (entry.has_grh ? mlx4::Cqe::grh_flag : 0) | entry.source_qpn);
        cqe.sl_vlan.set(static_cast<std::uint16_t>(entry.service_level << 12));
        cqe.source_lid.set(entry.source_lid);
        cqe.syndrome = entry.syndrome;
        cqe.vendor_syndrome = mlx4::usual_vendor_syndrome(entry.syndrome);
        if (entry.is_error() || entry.kind == CompletionEntry::Kind::resize) {
            cqe.set_owner_opcode(owner, is_send,
                                 entry.is_error() ? mlx4::CqeOpcode::error : mlx4::CqeOpcode::resize);
        } else if (is_send) {
            cqe.set_owner_opcode(owner, true, entry.opcode);
        } else {
            cqe.set_owner_opcode(owner, false, receive_opcode(entry.opcode));
        }
        if (const auto stamp = entry.timestamp) {
            cqe.sl_vlan.set(static_cast<std::uint16_t>(*stamp >> 32));
            cqe.source_lid.set(static_cast<std::uint16_t>(*stamp >> 16));
            cqe.timestamp_15_8 = static_cast<std::uint8_t>(*stamp >> 8);
            cqe.timestamp_7_0 = static_cast<std::uint8_t>(*stamp);
        }
        std::memcpy(slot + size - sizeof cqe, &cqe, sizeof cqe);
    }

    std::optional<CompletionEntry> decode_cqe(const std::uint8_t* slot, std::uint32_t size,
                                              bool owner) const override {
        const auto cqe = load<mlx4::Cqe>(slot + size - sizeof(mlx4::Cqe));
        if (cqe.owner() != owner) {
            return std::nullopt;
        }
        CompletionEntry entry;
        entry.kind = cqe.is_send() ? CompletionEntry::Kind::send : CompletionEntry::Kind::receive;
        entry.syndrome = cqe.is_error() ? cqe.syndrome : mlx4::Syndrome::none;
        entry.qpn = cqe.qpn();
        entry.srqn = cqe.is_xrc_receive() ? std::optional(cqe.source_qpn()) : std::nullopt;
        entry.wqe_index = cqe.wqe_index.get();
        entry.byte_count = cqe.byte_count.get();
        entry.source_lid = cqe.source_lid.get();
        return entry;
    }

    void encode_eqe(const EventEntry& entry, bool owner, std::uint8_t* slot) const override {
        mlx4::Eqe eqe{};
        eqe.type = entry.type;
        eqe.queue_number.set(entry.number);
        eqe.port_syndrome.set(entry.type == mlx4::EventType::cq_error ? mlx4::Eqe::cq_overrun : 0);
        if (entry.type == mlx4::EventType::port_change) {
            eqe.subtype = entry.is_port_active ? mlx4::Eqe::port_active : mlx4::Eqe::port_down;
            eqe.port_syndrome.set(1U << 28);
        }
        eqe.ownership = owner ? mlx4::Eqe::owner_flag : 0;
        std::memcpy(slot, &eqe, sizeof eqe);
    }

    std::optional<EventEntry> decode_eqe(const std::uint8_t* slot, bool owner) const override {
        const auto eqe = load<mlx4::Eqe>(slot);
        const EventEntry entry{eqe.type, eqe.number(), eqe.subtype == mlx4::Eqe::port_active};
        return eqe.owner() == owner ? std::optional(entry) : std::nullopt;
    }

    std::uint8_t unused_fill(bool owner) const override {
        return owner ? mlx4::unused_cqe_fill & ~mlx4::Cqe::owner_flag : mlx4::unused_cqe_fill;
    }
};

}  // namespace

const Family& mlx4_family() {
    static const Mlx4Family family;
    return family;
}

}  // namespace hcasim::model
