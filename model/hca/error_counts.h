// Which of the diagnostic counters an error completion adds to.
#pragma once

#include "hcasim/firmware.h"
#include "hcasim/mlx4/cqe.h"

namespace hcasim::model {

void count_send_error(DiagnosticCounters& counters, mlx4::Syndrome syndrome);
void count_receive_error(DiagnosticCounters& counters, mlx4::Syndrome syndrome);

}  // namespace hcasim::model
