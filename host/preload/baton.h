// How a thread waits, in wall time, for the baton. host/time/bell.h is the other side.
#pragma once

#include "host/protocol/protocol.h"

namespace hcasim::preload {

void await_turn(protocol::Slot& slot);
void hand_over(protocol::Slot& slot);
void ring_bell();

}  // namespace hcasim::preload
