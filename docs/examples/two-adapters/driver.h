// Just enough of a driver for one QP with one CQ and one buffer. Functions that wait need a SystemC thread.
#pragma once

#include <hcasim/mlx4/cqe.h>
#include <hcasim/mlx4/doorbell.h>
#include <hcasim/mlx4/eqe.h>
#include <hcasim/mlx4/wqe.h>

#include "machine.h"

namespace example {

namespace mlx4 = hcasim::mlx4;
namespace model = hcasim::model;

class Driver {
public:
    static constexpr std::uint32_t qpn = 0x48;
    static constexpr std::uint32_t cqn = 0x80;
    static constexpr std::uint32_t vector = 3;
    static constexpr std::uint32_t buffer_size = 1 << 16;

    Driver(Machine& machine, std::uint16_t peer_lid, model::Service service = model::Service::rc)
        : machine_(machine), firmware_(machine.adapter.firmware()) {
        firmware_.sw2hw_eq(0, {machine.allocate(4096, mlx4::Eqe::owner_flag), 7, vector});
        firmware_.sw2hw_cq(cqn, cq_);
        firmware_.sw2hw_mpt({model::MptEntry::Kind::region,
                             key,
                             0,
                             model::access::local_write,
                             buffer,
                             buffer_size,
                             buffer,
                             {}});
        firmware_.create_qp(qpn, {service, 0, uar, cqn, cqn, sends_, receives_, receive_record_, {}});
        model::QpAttributes attributes;
        attributes.path.dlid = peer_lid;
        attributes.remote_qpn = qpn;
        for (const auto state : {model::QpState::init, model::QpState::rtr, model::QpState::rts}) {
            firmware_.modify_qp(qpn, state, attributes);
        }
    }

    void route_interrupt(const mlx4::MsixEntry& entry) {
        Machine::write_register(machine_.control, mlx4::MsixEntry::offset_of(vector), entry);
    }

    void arm() { ring(mlx4::CqDoorbell::of(cqn, 1, mlx4::ArmCommand::any, consumed_)); }

    void post_receive() {
        machine_.store(slot_of(receives_, received_), segment_of(buffer_size));
        machine_.store(receive_record_, mlx4::ReceiveRecord::of(++received_));
    }

    // Of the buffer's first bytes. The ring is not used more than once, so the owner bit is always 0.
    void post_send(std::uint32_t size) {
        const BusAddress wqe = slot_of(sends_, sent_++);
        machine_.store(wqe + sizeof(mlx4::ControlSegment), segment_of(size));
        machine_.store(wqe, mlx4::ControlSegment{mlx4::Be32(static_cast<std::uint32_t>(mlx4::Opcode::send)),
                                                 mlx4::Be32(2),
                                                 mlx4::Be32(mlx4::ControlSegment::completion_flags),
                                                 {}});
        ring(mlx4::SendDoorbell::of(qpn));
    }

    mlx4::Cqe await_completion() {
        const std::uint32_t slots = 1U << cq_.log_size;
        const BusAddress slot = cq_.ring + consumed_ % slots * sizeof(mlx4::Cqe);
        while (machine_.load<mlx4::Cqe>(slot).owner() != mlx4::owner_bit(consumed_, slots)) {
            sc_core::wait(1, sc_core::SC_NS);
        }
        machine_.store(cq_.doorbell_record, mlx4::Be32(++consumed_));
        return machine_.load<mlx4::Cqe>(slot);
    }

    void await_command() const {
        while (machine_.adapter.is_command_running()) {
            sc_core::wait(machine_.adapter.command_done());
        }
    }

    // The CQ must be empty. Returns the last entry of the old ring, which marks its end.
    mlx4::Cqe resize_cq(std::uint8_t log_size) {
        const BusAddress larger = machine_.allocate(sizeof(mlx4::Cqe) << log_size);
        firmware_.resize_cq(cqn, larger, log_size);
        await_command();
        const mlx4::Cqe marker = await_completion();
        cq_.ring = larger;
        cq_.log_size = log_size;
        return marker;
    }

private:
    static constexpr std::uint32_t uar = mlx4::first_user_uar;
    static constexpr std::uint32_t key = 0x700;

    static BusAddress slot_of(const model::WorkRing& ring, std::uint32_t index) {
        return ring.address + (std::uint64_t{index} << ring.log_stride);
    }
    mlx4::DataSegment segment_of(std::uint32_t size) const {
        return {mlx4::Be32(size), mlx4::Be32(key), mlx4::Be64(buffer)};
    }
    template <typename Doorbell>
    void ring(const Doorbell& doorbell) {
        Machine::write_register(machine_.doorbells, mlx4::uar_offset(uar) + Doorbell::offset, doorbell);
    }

    Machine& machine_;
    model::Firmware& firmware_;
    model::CqContext cq_{machine_.allocate(4096, mlx4::unused_cqe_fill), machine_.allocate(8), 2,
                         sizeof(mlx4::Cqe), uar};
    model::WorkRing sends_{machine_.allocate(4096, 0xff), 6, 6};
    model::WorkRing receives_{machine_.allocate(4096), 6, 4};
    BusAddress receive_record_ = machine_.allocate(4);
    std::uint32_t sent_ = 0;
    std::uint32_t received_ = 0;
    std::uint32_t consumed_ = 0;

public:
    const BusAddress buffer = machine_.allocate(buffer_size);
};

}  // namespace example
