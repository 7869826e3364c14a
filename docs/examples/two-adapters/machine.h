// A very small computer: memory, an interrupt controller and an adapter, on SystemC's own time.
#pragma once

#include <hcasim/adapter.h>
#include <hcasim/mlx4/msix.h>
#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstring>
#include <stdexcept>
#include <vector>

namespace example {

using hcasim::model::BusAddress;

struct Machine : sc_core::sc_module {
    static constexpr BusAddress memory_base = 0x80000000;
    static constexpr BusAddress interrupt_controller = 0x2f020040;

    Machine(const sc_core::sc_module_name& name, const hcasim::model::Site& site,
            hcasim::model::PacketPool& packets)
        : sc_module(name), adapter("hca", site, packets) {
        bus.register_b_transport(this, &Machine::serve_dma);
        adapter.dma().bind(bus);
        doorbells.bind(adapter.bar());
        control.bind(adapter.control_bar());
    }

    BusAddress allocate(std::size_t size, std::uint8_t fill = 0) {
        const BusAddress address = memory_base + memory.size();
        memory.resize(memory.size() + (size + 4095) / 4096 * 4096, fill);
        return address;
    }

    template <typename Value>
    void store(BusAddress address, const Value& value) {
        std::memcpy(&memory.at(address - memory_base), &value, sizeof value);
    }

    template <typename Value>
    Value load(BusAddress address) const {
        Value value;
        std::memcpy(&value, &memory.at(address - memory_base), sizeof value);
        return value;
    }

    template <typename Value>
    static void write_register(tlm_utils::simple_initiator_socket<Machine>& bar, std::uint64_t offset,
                               Value value) {
        hcasim::model::PcieTransaction store;
        store.prepare(tlm::TLM_WRITE_COMMAND, offset, reinterpret_cast<std::uint8_t*>(&value), sizeof value);
        sc_core::sc_time delay;
        bar->b_transport(store, delay);
        if (!store.is_response_ok()) {
            throw std::runtime_error(store.get_response_string());
        }
    }

    // It knows no extension, has no debug transport, and takes one access at a time.
    void serve_dma(tlm::tlm_generic_payload& access, sc_core::sc_time& delay) {
        wait(delay + sc_core::sc_time(60, sc_core::SC_NS));
        delay = sc_core::SC_ZERO_TIME;
        const std::uint64_t offset = access.get_address() - memory_base;
        const std::size_t size = access.get_data_length();
        if (access.is_write() && access.get_address() == interrupt_controller) {
            std::memcpy(&interrupts.emplace_back(), access.get_data_ptr(), sizeof interrupts.back());
            interrupted.notify();
        } else if (offset >= memory.size() || size > memory.size() - offset) {
            throw std::runtime_error("DMA went to an address that the adapter was never given");
        } else if (access.is_write()) {
            std::memcpy(&memory[offset], access.get_data_ptr(), size);
        } else {
            std::memcpy(access.get_data_ptr(), &memory[offset], size);
        }
        access.set_response_status(tlm::TLM_OK_RESPONSE);
    }

    hcasim::model::Adapter adapter;
    tlm_utils::simple_initiator_socket<Machine> doorbells{"doorbells"};
    tlm_utils::simple_initiator_socket<Machine> control{"control"};
    tlm_utils::simple_target_socket<Machine> bus{"bus"};
    std::vector<std::uint8_t> memory;
    std::vector<std::uint32_t> interrupts;  // the data of each
    sc_core::sc_event interrupted;
};

}  // namespace example
