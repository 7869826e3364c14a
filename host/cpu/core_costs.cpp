#include "host/cpu/core_costs.h"

#include <cmath>

#include "host/memory/address_space.h"

namespace hcasim::host {
namespace {

using protocol::DriverCosts;

// Linux maps the adapter's tables in pieces of 256 KiB, and a QP's context takes 256 bytes.
constexpr std::size_t qps_in_table_piece = 1024;

DriverCosts driver_costs(const config::Parameters& parameters) {
    const config::DriverParameters& driver = parameters.driver;
    DriverCosts costs{};
    const auto set = [&](DriverStep step, Time cost) { costs[static_cast<std::size_t>(step)] = cost; };
    set(DriverStep::call, driver.call);
    set(DriverStep::lock, driver.lock);
    set(DriverStep::build_wqe, driver.build_wqe);
    set(DriverStep::build_segment, driver.build_segment);
    set(DriverStep::copy_inline, driver.copy_inline);
    set(DriverStep::barrier, driver.barrier);
    set(DriverStep::doorbell, driver.doorbell);
    set(DriverStep::blueflame, driver.blueflame);
    set(DriverStep::flush, driver.flush);
    set(DriverStep::stamp, driver.stamp);
    set(DriverStep::unlock, driver.unlock);
    set(DriverStep::build_receive, driver.build_receive);
    set(DriverStep::poll_empty, driver.poll_empty);
    set(DriverStep::poll_entry, driver.poll_entry);
    set(DriverStep::map_page, driver.map_page);
    set(DriverStep::control_miss, parameters.host.numa_distance * driver.control_misses);
    return costs;
}

DriverCosts kernel_driver_costs(const config::Parameters& parameters) {
    const config::DriverParameters& driver = parameters.driver;
    DriverCosts costs = driver_costs(parameters);
    const auto set = [&](DriverStep step, Time cost) { costs[static_cast<std::size_t>(step)] = cost; };
    set(DriverStep::lock, driver.kernel_lock);
    set(DriverStep::unlock, driver.kernel_unlock);
    set(DriverStep::stamp, driver.kernel_stamp);
    set(DriverStep::barrier, driver.kernel_barrier);
    set(DriverStep::await_doorbell, driver.kernel_doorbell_drain);
    return costs;
}

protocol::InstructionCosts instruction_costs(const config::HostParameters& host) {
    const auto femtoseconds = [&](double cycles) {
        return std::llround(cycles * host.cpu_time_scale * 1e15 / host.clock);
    };
    return {
        {femtoseconds(host.plain_cycles), femtoseconds(host.multiply_cycles),
         femtoseconds(host.divide_cycles), femtoseconds(host.branch_cycles), femtoseconds(host.pause_cycles),
         femtoseconds(host.fence_cycles), femtoseconds(host.locked_cycles)},
        femtoseconds(1 / host.bytes_per_cycle),
        femtoseconds(host.string_call_cycles),
        femtoseconds(host.text_call_cycles)};
}

}  // namespace

bool CoreCosts::counts_instructions() const {
    const config::HostParameters& host = parameters_.host;
    return host.compute == "counted" && host.cpu_time_scale > 0 && host.call_gap == Time{};
}

protocol::ThreadCosts CoreCosts::in_program() const {
    protocol::ThreadCosts costs;
    costs.steps = driver_costs(parameters_);
    costs.kernel_steps = kernel_driver_costs(parameters_);
    costs.softirq = parameters_.driver.kernel_softirq;
    costs.waking = parameters_.os.waking;
    costs.numa_distance = parameters_.host.numa_distance;
    costs.call_gap = parameters_.host.call_gap;
    costs.clock_read = parameters_.os.clock_read;
    costs.counter_read = parameters_.os.counter_read;
    costs.system_call = parameters_.os.system_call;
    costs.cache_transfer = cache_transfer();
    costs.counts_instructions = counts_instructions();
    costs.instructions = instruction_costs(parameters_.host);
    return costs;
}

// By size alone, since no time may depend on an address.
Time CoreCosts::pinning(std::size_t bytes) const {
    return parameters_.device.pin_page * static_cast<std::int64_t>((bytes + page_bytes - 1) / page_bytes);
}

Time CoreCosts::creating_qp(std::size_t others) const {
    const config::DeviceParameters& device = parameters_.device;
    return device.create_qp + (others % qps_in_table_piece == 0 ? device.map_qp_tables : Time{});
}

Time CoreCosts::destroying_qp(std::size_t others) const {
    return others % qps_in_table_piece == 0 ? parameters_.device.unmap_qp_tables : Time{};
}

Time CoreCosts::interrupt_events(std::size_t count) const {
    return parameters_.device.interrupt_event * static_cast<std::int64_t>(count);
}

}  // namespace hcasim::host
