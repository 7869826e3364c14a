// Turns what copied code has charged into time, and decides how far it may run before it comes out again.
#pragma once

#include "host/preload/counted/frame.h"

namespace hcasim::preload {

void settle_balance();
// Hands the baton over if the thread is past its horizon, or has stored what a parked one waits for.
void keep_pace(bool is_before_call);
void renew_balance();

}  // namespace hcasim::preload
