#!/bin/bash
# The system's libibverbs, made to ask for providers of an ABI number that nobody has.
# shellcheck source=test/system/install/common.sh
source "$(dirname "$0")/common.sh"

library=$(ldd "$(command -v ibv_devices)" | awk '/libibverbs/ { print $3 }')
LC_ALL=C sed 's/-rdmav[0-9][0-9]\.so/-rdmav99.so/g' "$library" >libibverbs.so.1
hcasim=(env LD_LIBRARY_PATH="$work" "$build/bin/hcasim")

status=0
"${hcasim[@]}" run -- ibv_rc_pingpong 2>messages || status=$?
((status == 1)) || fail "without a driver the program ended with $status: $(cat messages)"
expect_text messages "own driver does not work with $work/libibverbs.so.1"
expect_text messages "no device is found"

ln -s "$(dirname "$library")/libmlx4.so.1" libmlx4-rdmav99.so
"${hcasim[@]}" pair --expect-traffic -- ibv_rc_pingpong -n 10 -c >output 2>messages || fail "$(cat messages)"
expect_text messages "the stock driver takes its place"
expect_text output "10 iters in"
