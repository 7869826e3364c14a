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

# The caller's standard need not be that of SystemC.
configure platform -DCMAKE_CXX_STANDARD=20
cmake --build platform/build
platform/build/platform >output
expect_text output "platform.hca has LID 7 at 1 us"
