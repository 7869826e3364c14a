#include "runtime/driver_costs.h"

namespace hcasim::runtime {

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
    return costs;
}

}  // namespace hcasim::runtime
