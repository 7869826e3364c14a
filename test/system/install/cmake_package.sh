#!/bin/bash
# shellcheck source=test/system/install/common.sh
source "$(dirname "$0")/common.sh"

install_to first
mv first "moved tree"
cp -r "$sources"/test/system/install/{platform,wrapped} .

# Takes a project, and options for CMake.
configure() {
    cmake -S "$1" -B "$1/build" -G Ninja -DCMAKE_PREFIX_PATH="$work/moved tree" "${@:2}"
}

# Without SystemC the model is refused with a reason, but tests can still be wrapped.
if PKG_CONFIG_LIBDIR=$work configure platform >refusal 2>&1; then
    fail "the model was found without SystemC"
fi
expect_text refusal libsystemc-dev
rm -r platform/build
PKG_CONFIG_LIBDIR=$work configure wrapped
cmake --build wrapped/build
ctest --test-dir wrapped/build --output-on-failure | tee results
expect_text results "0 tests failed out of 3"

if configure platform -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON >refusal 2>&1; then
    fail "the model was found without Boost, which its headers include"
fi
expect_text refusal libboost-dev
rm -r platform/build

# The caller's standard need not be that of SystemC.
configure platform -DCMAKE_CXX_STANDARD=20
cmake --build platform/build
platform/build/platform >output
expect_text output "platform.hca has LID 7 at 1 us"

# The manual's first example is that program, word for word.
awk '/^```cpp/ { inside = 1; next } inside && /^```/ { exit } inside' "$sources/docs/install.md" | diff - platform/platform.cpp

cp -r "moved tree/share/doc/hcasim/docs/examples/two-adapters" .
configure two-adapters
cmake --build two-adapters/build
two-adapters/build/two_adapters >output
expect_text output "interrupt 77 at"
expect_text output "received 16 bytes: hello"
expect_text output "the CQ has moved to a ring of 64 entries"
expect_text output "received 40000 bytes more"
