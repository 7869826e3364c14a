// Gives what both families share the names that it has had in this namespace.
#pragma once

#include "hcasim/card/big_endian.h"
#include "hcasim/card/events.h"
#include "hcasim/card/limits.h"
#include "hcasim/card/ring.h"
#include "hcasim/card/work.h"

namespace hcasim::mlx4 {
using namespace card;
}
