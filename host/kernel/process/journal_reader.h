#pragma once

#include "host/kernel/process/process.h"

namespace hcasim::host {

// Replays what the thread has done on the data path since it was last read. `now` is the model's time.
void read_journal(Thread& thread, Time now);

}  // namespace hcasim::host
