# shellcheck shell=bash
# What the scripts share. Sourcing this file moves to the top of the project.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

say() {
    echo "scripts/${0##*/}: $*" >&2
}

packages_for() {
    awk -v purpose="$1" '$1 == purpose { for (i = 2; i <= NF; i++) print $i }' scripts/packages.txt
}

# Prints the packages of the given purposes that are not installed.
missing_packages() {
    local purpose package
    for purpose in "$@"; do
        while read -r package; do
            if ! dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
                grep -x installed >/dev/null; then
                echo "$package"
            fi
        done < <(packages_for "$purpose")
    done
}

apt_get() {
    local as_root=()
    if ((EUID != 0)); then
        command -v sudo >/dev/null || return
        as_root=(sudo)
    fi
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@" >&2
}

# Takes purposes from packages.txt.
install_missing() {
    if ! command -v dpkg-query >/dev/null; then
        say "this is no Debian system; going on as if it had the equivalents of scripts/packages.txt"
        return
    fi
    local missing
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]} == 0)); then
        return
    fi
    say "missing packages: ${missing[*]}"
    # One unreachable source fails the update, though the others may have all that we need.
    apt_get update || true
    if ! apt_get install --yes --no-install-recommends "${missing[@]}"; then
        say "cannot install them. Run this as root, and try again:"
        echo "    apt-get update && apt-get install --no-install-recommends ${missing[*]}" >&2
        exit 1
    fi
}

# Takes a build directory and CMake options. Each layer is compiled as few large files, since most of the
# time would otherwise go into reading the same headers again.
configure() {
    local directory=$1
    shift
    CMAKE_GENERATOR=Ninja cmake -S . -B "$directory" --log-level=WARNING -DCMAKE_UNITY_BUILD=ON "$@" >/dev/null
}

# Takes ON or OFF, for the tests, and a target if not all are wanted.
build_project() {
    configure build -DCMAKE_BUILD_TYPE=Release -DCMAKE_UNITY_BUILD_BATCH_SIZE=16 -DHCASIM_TESTS="$1"
    cmake --build build --parallel "$(nproc)" --target "${2:-all}" >&2
}
