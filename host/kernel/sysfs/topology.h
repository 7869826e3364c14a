// A node's cores and NUMA nodes, as lscpu, hwloc and libnuma read them. Each NUMA node is a package, and each
// core has one thread.
#pragma once

#include <string>

#include "hcasim/parameters.h"
#include "host/kernel/sysfs/directory.h"
#include "host/protocol/numa.h"

namespace hcasim::host {

// bus/cpu, and devices/system/cpu without the lists `online`, `possible` and `present`.
void write_cores(const SysfsDirectory& sys, const NumaLayout& layout);
// devices/system/node and bus/node.
void write_numa_nodes(const SysfsDirectory& sys, const NumaLayout& layout);

// The text of /proc/cpuinfo.
std::string cpu_info(const config::HostParameters& host);

}  // namespace hcasim::host
