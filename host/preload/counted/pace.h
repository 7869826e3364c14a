// Turns what copied code has charged into time, and decides how far it may run before it comes out again.
#pragma once

#include "host/preload/counted/frame.h"

namespace hcasim::preload {

void settle_balance();
// Hands the baton over if the thread is past its horizon, or has stored what a parked one waits for.
void keep_pace(bool is_before_call);
void renew_balance();
// For a thread whose balance is spent. If that was to have it sampled at `place`, this does so and returns
// true. The thread must then go on as if it had never come out.
bool came_out_only_for_sample(std::uint64_t place);

}  // namespace hcasim::preload
