// An mlx4 has the MSI-X table that both families have here.
#pragma once

#include "hcasim/card/msix.h"
#include "hcasim/mlx4/ring.h"
