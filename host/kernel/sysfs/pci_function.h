// An adapter as a function on the PCI bus, for lspci, hwloc and libfabric.
#pragma once

#include <string>

#include "host/kernel/sysfs/directory.h"

namespace hcasim::host {

struct KernelAdapter;

// That of the first adapter's asynchronous events. The other vectors follow, adapter by adapter.
inline constexpr int first_irq = 32;

// Such as "0000:f0:00.0".
std::string pci_address(int adapter);

// Returns the function's directory below `sys`.
SysfsDirectory write_pci_function(const SysfsDirectory& sys, const KernelAdapter& adapter);

}  // namespace hcasim::host
