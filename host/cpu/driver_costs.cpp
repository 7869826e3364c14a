#include "host/cpu/driver_costs.h"

namespace hcasim::host {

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

}  // namespace hcasim::host
