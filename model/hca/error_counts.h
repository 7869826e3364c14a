// Which of the diagnostic counters an error completion adds to.
#pragma once

#include "hcasim/card/work.h"
#include "hcasim/firmware.h"

namespace hcasim::model {

void count_send_error(DiagnosticCounters& counters, card::Syndrome syndrome);
void count_receive_error(DiagnosticCounters& counters, card::Syndrome syndrome);

}  // namespace hcasim::model
