#!/bin/bash
# Takes the top of the project. Breaks each rule of scripts/check-layers in a small tree.
set -euo pipefail
check=$1/scripts/check-layers
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT
cd "$tree"
mkdir -p include/hcasim model/transport provider host/preload tools scenarios profiles docs test scripts
printf '#include "hcasim/time.h"\nstruct Packet {\n' >model/packet.h
"$check" "$tree"

# Takes a new file, its text, and what the check must say.
expect_finding() {
    mkdir -p "$(dirname "$1")"
    echo "$2" >"$1"
    if said=$("$check" "$tree" 2>&1) || [[ $said != *"$3"* ]]; then
        echo "FAILED: for '$2' in $1, the check said: $said" >&2
        exit 1
    fi
    rm "$1"
}

expect_finding include/hcasim/a.h '#include "model/packet.h"' 'a.h:1: may not include model/packet.h'
expect_finding model/a.cpp '#include <host/node.h>' 'may not include host/node.h'
expect_finding model/transport/a.h '#include "model/hca/queue_pair.h"' 'may not include model/hca/'
expect_finding provider/a.cpp '#include "host/kernel/kernel.h"' 'may not include host/kernel/'
expect_finding host/preload/a.cpp '#include "../kernel/kernel.h"' 'may not include ../kernel/'
expect_finding host/a.cpp '#include "host/preload/thread.h"' 'may not include host/preload/'
expect_finding host/a.cpp '#include "tools/trace/names.h"' 'may not include tools/'
expect_finding model/a.cpp '#include "hcasim/mlx4/wqe.h"' 'may not include hcasim/mlx4/'
expect_finding model/mlx4/a.cpp '#include "hcasim/mlx5/wqe.h"' 'may not include hcasim/mlx5/'
expect_finding tools/a.h 'class Packet final : public Other {' 'Packet is also declared in model/packet.h'
expect_finding eleventh/a.txt '' 'there are 11 directories'
