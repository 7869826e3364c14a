// The former name of what follows.
#pragma once

#include "hcasim/mlx4/ring.h"
