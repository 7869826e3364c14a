# shellcheck shell=bash
# What the tests of this directory share. Each runs in a temporary directory that any user may read.
set -euo pipefail
sources=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
build=$(realpath "$1")
export sources
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022
chmod 755 "$work"
cd "$work"

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "SKIPPED: $*" >&2
    exit 77
}

# Naming the only component leaves the manifest of the user's own installation alone.
install_to() {
    cmake --install "$build" --component Unspecified --prefix "$1" >/dev/null
}

# Takes a file and some text that it must hold.
expect_text() {
    grep -qF -- "$2" "$1" || fail "'$2' is missing from: $(cat "$1")"
}

# Takes a command that starts hcasim. Prints the row of results, and leaves stderr in the file `messages`.
# The variable `compute` sets host.compute.
main_job() {
    "$@" pair --set "host.compute=${compute:-counted}" -- ib_send_lat -s 2 -n 100 2>messages | grep -E '^ *2 +100 ' ||
        fail "ib_send_lat gave no result: $(cat messages)"
}

# Takes an installed hcasim, which must do without privileges exactly what the build does with them.
expect_main_job_without_privileges() {
    local built installed
    # Another path gives the loader other steps, and counting them shifts the laps of a poll loop.
    built=$(compute=free main_job "$build/bin/hcasim")
    installed=$(compute=free main_job "$build/test/system/install/confine" "$1")
    [[ $installed == "$built" ]] || fail "the build printed '$built', but the installation '$installed'"
    main_job "$build/test/system/install/confine" "$1" >/dev/null
    if grep 'not exact' messages >&2; then
        fail "the installation could not count instructions"
    fi
}
