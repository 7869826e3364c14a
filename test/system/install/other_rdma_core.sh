#!/bin/bash
# Takes a version of conda-forge's rdma-core, after the build directory.
# shellcheck source=test/system/install/common.sh
source "$(dirname "$0")/common.sh"
version=$2
prefix=$build/rdma-core/$version

if [[ ! -e $prefix/is-complete ]]; then
    command -v micromamba >/dev/null || skip "micromamba is not installed"
    timeout 150 micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
        "rdma-core==$version" || skip "cannot get rdma-core $version from conda-forge"
    touch "$prefix/is-complete"
fi

# Takes a command, and prints its timings. Each release has its own build of it, whose instructions are left
# out. Any word of a driver means that ours was not used.
timings() {
    "$build/bin/hcasim" pair --set host.compute=free -- "$@" -n 50 2>messages | grep ' in .* seconds' || fail "$*: $(cat messages)"
    if grep driver messages >&2; then
        fail "$* did not use our provider"
    fi
}

for program in "ibv_rc_pingpong -c" "ibv_rc_pingpong -e" ibv_ud_pingpong "ibv_srq_pingpong -q 4"; do
    read -r -a words <<<"$program"
    expected=$(timings "${words[@]}")
    found=$(timings "$prefix/bin/${words[0]}" "${words[@]:1}")
    [[ $found == "$expected" ]] || fail "$program printed '$found', but with the system's library '$expected'"
done

# On an mlx5, the driver is that release's too.
for program in "ibv_rc_pingpong -N -c" "ibv_rc_pingpong -t -e" ibv_ud_pingpong "ibv_srq_pingpong -q 4"; do
    read -r -a words <<<"$program"
    "$build/bin/hcasim" pair --strict --profile cx5-edr -- "$prefix/bin/${words[0]}" "${words[@]:1}" -n 50 >output 2>&1 ||
        fail "$program on an mlx5: $(cat output)"
    expect_text output "50 iters in"
done

# Binding a function takes other steps among other libraries, and that shifts the laps of a poll loop.
expected=$(compute=free main_job "$build/bin/hcasim")
found=$(compute=free main_job env LD_LIBRARY_PATH="$prefix/lib" "$build/bin/hcasim")
[[ $found == "$expected" ]] || fail "ib_send_lat printed '$found', but with the system's library '$expected'"

export LD_LIBRARY_PATH=$prefix/lib
"$build/test/system/digests/digest_tests" --gtest_filter='*Pinned*' >output 2>&1 || fail "$(cat output)"
expect_text output "[       OK ]"

# These reach every operation of the provider. Each needs a process of its own.
provider_test=$build/test/provider/provider_tests
ldd "$provider_test" >libraries
expect_text libraries "$prefix/lib/libibverbs.so.1"
"$provider_test" --gtest_list_tests | awk '/^[^ ]*\.$/ { suite = $1 } /^  / && !/stock/ { print suite $1 }' >tests
expect_text tests Provider
while read -r name; do
    "$provider_test" --gtest_filter="$name" >output 2>&1 || fail "$(cat output)"
done <tests
