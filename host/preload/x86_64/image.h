// What the kernel has mapped for this program. `environment` is the one that the process started with.
#pragma once

namespace hcasim::preload::machine {

// Go makes system calls on stacks too small for a signal frame.
bool is_go_program(char** environment);

// Sanitizers and the C library itself reach the vDSO's clocks past our replacements. They would mix the
// simulated cycle counter with the host's time, so they are turned into system calls.
void disable_vdso_clocks(char** environment);

}  // namespace hcasim::preload::machine
