#pragma once

#include "host/kernel/process/process.h"

namespace hcasim::runtime {

// Replays what the thread has done on the data path since it was last read. `now` is the model's time.
void read_journal(Thread& thread, Time now);

}  // namespace hcasim::runtime
