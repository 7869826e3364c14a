#!/bin/bash
# The headers that 0.1.0 documented, and those that they included, keep their names and what they offered.
# shellcheck source=test/system/install/common.sh
source "$(dirname "$0")/common.sh"

install_to prefix
cp -r "$sources/test/system/install/released" .
sed 's/.*/#include <&>/' released/headers.txt >released/headers.cpp
cmake -S released -B build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build build
build/released >output
expect_text output "flushed 1, resized to 16 entries, interrupted on vector 2"
