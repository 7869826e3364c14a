// Programs that join from another terminal. They are not our descendants, so they have an outside of their
// own, and nobody reaps them for us.
#pragma once

#include "host/kernel/process/process_table.h"

namespace hcasim::host {

// The pipes and sockets that the process has open.
Process::OutsideFiles outside_files_of(pid_t pid);

// Ends those that could not be asked to exit, as the closing of a terminal would.
void hang_up_on_newcomers(const ProcessTable& processes);

}  // namespace hcasim::host
