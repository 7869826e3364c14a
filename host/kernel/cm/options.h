// What rdma_set_option can change.
#pragma once

#include "host/kernel/cm/identifier.h"
#include "host/memory/address_space.h"

namespace hcasim::host::cm {

class Manager;

void apply_option(Manager& manager, Identifier& identifier, const rdma_ucm_set_option& option,
                  AddressSpace& memory);

}  // namespace hcasim::host::cm
