// Written against 0.1.0, with members that have since been deprecated. Do not bring it up to date.
#include <config/profile.h>
#include <model/cluster.h>
#include <model/hca/adapter.h>
#include <model/hca/firmware.h>

#include <cstring>
#include <iostream>

namespace {

using namespace hcasim;
using namespace hcasim::model;

struct Memory final : HostMemory {
    bool read(BusAddress address, void* destination, std::size_t size) override {
        std::memcpy(destination, &bytes.at(address), size);
        return true;
    }
    bool write(BusAddress address, const void* source, std::size_t size) override {
        std::memcpy(&bytes.at(address), source, size);
        return true;
    }
    int numa_node(BusAddress /*address*/) const override { return 0; }

    std::vector<std::uint8_t> bytes = std::vector<std::uint8_t>(0x10000);
};

}  // namespace

int main() {
    constexpr BusAddress cq_ring = 0x2000;
    constexpr BusAddress receive_record = 0x6000;
    const config::Profile profile = config::load_profile(config::lowercase("CX3-QDR"));
    Memory memory;
    Cluster cluster(profile.parameters(), {&memory}, nullptr);
    Node& node = cluster.node(0);
    Firmware& firmware = node.firmware(0);
    int vector = -1;
    node.on_interrupt(0, [&](int taken) { vector = taken; });
    firmware.sw2hw_eq(0, {0x1000, 4, 2});
    firmware.sw2hw_cq(1, {cq_ring, 0x3000, 2, 32, bar::first_user_uar});
    firmware.create_qp(
        2, {Service::rc, 0, bar::first_user_uar, 1, 1, {0x4000, 2, 6}, {0x5000, 2, 4}, receive_record});
    firmware.modify_qp(2, QpState::error, {});
    const auto arm = mlx4::CqDoorbell::of(1, 1, mlx4::ArmCommand::any, 0);
    node.mmio_write(0, cluster.now(), bar::uar_page(bar::first_user_uar) + arm.offset, &arm, sizeof arm);
    cluster.run_until(std::chrono::milliseconds(1));

    const auto posted = mlx4::ReceiveRecord::of(1);
    memory.write(receive_record, &posted, sizeof posted);
    firmware.flush_late_receives(2, cluster.now());
    cluster.run_until(cluster.now() + std::chrono::microseconds(2));
    firmware.resize_cq(1, 0x7000, 4);

    const auto flushed = load<mlx4::Cqe>(&memory.bytes[cq_ring]);
    const auto marker = load<mlx4::Cqe>(&memory.bytes[cq_ring + 32]);
    std::cout << "flushed " << (flushed.syndrome == mlx4::Syndrome::flushed) << ", resized to "
              << (mlx4::CqeOpcode{marker.opcode()} == mlx4::CqeOpcode::resize ? 16 : 4)
              << " entries, interrupted on vector " << vector << '\n';
}
