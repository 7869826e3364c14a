// Tells the run's observer why the kernel stand-in, or the driver, refused something.
#pragma once

#include "host/kernel/uverbs/context.h"
#include "host/protocol/driver_event.h"

namespace hcasim::host {

// Reports nothing if the mask suits the transition.
void report_transition(const KernelQp& qp, model::QpState from, model::QpState to, std::uint32_t mask);

// Refuses a path that does not start from one of the port's GIDs where it must.
void require_source_gid(const KernelQp& qp, const ib_uverbs_qp_dest& path);

// Refuses to pin more than os.memlock allows.
void require_lockable(const KernelAdapter& adapter, const AddressSpace& space, UserAddress address,
                      std::size_t size);

// For the events that only diagnoses need.
void replay_for_diagnosis(const Context& context, const DriverEvent& event, const std::uint8_t* bytes);

}  // namespace hcasim::host
