// A timer's signal is completed when the program takes it, as only then is its overrun known.
#pragma once

#include <sys/signalfd.h>

#include <csignal>

namespace hcasim::preload {

// These leave any other signal alone.
void take_timer_signal(siginfo_t& info);
void take_timer_signal(signalfd_siginfo& info);

}  // namespace hcasim::preload
