#include "meter.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>
#include <functional>
#include <sstream>

namespace scenario {
namespace {

// Of mlx4 and mlx5 adapters. Software devices have none.
std::optional<double> adapter_interrupts() {
    std::optional<double> total;
    std::ifstream table("/proc/interrupts");
    for (std::string line; std::getline(table, line);) {
        if (line.find("mlx") != std::string::npos) {
            std::istringstream cells(line.substr(line.find(':') + 1));
            for (double count = 0; cells >> count;) {
                total = total.value_or(0) + count;
            }
        }
    }
    return total;
}

// From text in the format of /proc/stat.
std::vector<double> core_busy_times(std::istream& table, double tick_ns) {
    std::vector<double> times;
    for (std::string line; std::getline(table, line);) {
        if (line.rfind("cpu", 0) == 0 && std::isdigit(line[3]) != 0) {
            std::array<double, 7> ticks{};
            auto& [user, nice, system, idle, iowait, irq, softirq] = ticks;
            std::istringstream(line.substr(line.find(' '))) >> user >> nice >> system >> idle >> iowait >>
                irq >> softirq;
            times.push_back((user + nice + system + irq + softirq) * tick_ns);
        }
    }
    return times;
}

}  // namespace

Meter::Meter(const Device& device)
    : counter_directory_(std::string("/sys/class/infiniband/") + ibv_get_device_name(device.context->device) +
                         "/ports/" + std::to_string(device.port_number) + "/hw_counters/"),
      first_(read()),
      started_(now_ns()) {}

Meter::Reading Meter::read() const {
    Reading reading;
    // No card has these; a simulated one does.
    for (const char* name : {"doorbells", "blueflame_writes", "dma_reads", "wqe_reads", "payload_reads"}) {
        if (double count = 0; std::ifstream(counter_directory_ + name) >> count) {
            reading.counts[name] = count;
        }
    }
    if (const auto interrupts = adapter_interrupts()) {
        reading.counts["interrupts"] = *interrupts;
    }
    rusage usage{};
    check(getrusage(RUSAGE_SELF, &usage) == 0, "getrusage");
    reading.counts["wakeups"] = static_cast<double>(usage.ru_nvcsw);

    std::ifstream times("/proc/hcasim/stat");
    reading.resolution_ns = 1;
    if (!times) {
        times.open("/proc/stat");
        reading.resolution_ns = 1e9 / static_cast<double>(sysconf(_SC_CLK_TCK));
    }
    reading.core_busy_ns = core_busy_times(times, reading.resolution_ns);
    return reading;
}

void Meter::stop(Variant& variant, int requests) {
    elapsed_ns_ = static_cast<double>(now_ns() - started_);
    const Reading last = read();
    variant.counts.set("requests", requests);
    for (const auto& [name, count] : last.counts) {
        variant.counts.set(name, count - first_.counts[name]);
    }
    constexpr double fewest_ticks = 20;
    if (elapsed_ns_ >= fewest_ticks * last.resolution_ns &&
        last.core_busy_ns.size() == first_.core_busy_ns.size()) {
        for (std::size_t core = 0; core < last.core_busy_ns.size(); ++core) {
            core_loads_.push_back(
                std::min((last.core_busy_ns[core] - first_.core_busy_ns[core]) / elapsed_ns_, 1.0));
        }
        std::sort(core_loads_.begin(), core_loads_.end(), std::greater<>());
    }
}

}  // namespace scenario
