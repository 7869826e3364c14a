// Sees the stores that a program makes to an adapter's registers by itself, as users of mlx5dv do. The first
// faults. The page is then open, and the thread goes on in small steps until the doorbell or the BlueFlame
// copy is whole.
#pragma once

#include <csignal>

namespace hcasim::preload::direct_stores {

// Returns true if the signal was only a means of ours.
bool absorb_signal(int signal, const siginfo_t& info, void* context);

bool are_under_way();
// For a counted thread, after each block. A call ends whatever was being stored.
void follow(bool is_before_call);

}  // namespace hcasim::preload::direct_stores
