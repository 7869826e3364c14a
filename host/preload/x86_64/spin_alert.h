// When to look at whether a thread spins. The simulator's watchdog does so for any thread, but late. One that
// has spun before sets its own timer, and one that spins at regular places needs not even that.
#pragma once

namespace hcasim::preload::machine {

inline constexpr long first_probe_delay_ns = 8'000;

// Call this one before the thread's progress is counted.
void note_spin_began();
void note_spin_ended();
void note_parked(bool is_parked);

// A probe found no spin.
void probe_later();
// Nor was there one where it was expected.
void note_spin_missing();

void forget_probe_timer();
void delete_probe_timer();

}  // namespace hcasim::preload::machine
