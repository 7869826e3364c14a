#!/bin/bash
# Usage: pyverbs.sh MODULE|all LEAST_PASSED HCASIM [OPTION...]
# Runs the test suite of Debian's python3-pyverbs. It may have no failure and no error, must pass at least
# LEAST_PASSED tests, and may skip only for a reason in pyverbs_skips.txt.
set -euo pipefail
selection=()
[[ $1 == all ]] || selection=("$1")
least_passed=$2
hcasim=$3
shift 3

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$(dirname "$0")"

fail() {
    tail -n 100 "$work/log"
    echo "pyverbs.sh: $*" >&2
    exit 1
}

# The package keeps the suite among its documents, compressed, and slim images drop those on installation.
suite=usr/share/doc/rdma-core/tests
if [[ -e /$suite/run_tests.py ]]; then
    cp -r "/$suite" "$work/tests"
else
    (cd "$work" && apt-get -qq download python3-pyverbs && dpkg-deb --extract ./*.deb package)
    mv "$work/package/$suite" "$work/tests"
fi
gunzip --recursive "$work/tests"

# One test counts on Python's being slow.
"$hcasim" run --set host.call_gap=2us "$@" -- \
    /usr/bin/python3 "$work/tests/run_tests.py" -v "${selection[@]}" >"$work/log" 2>&1 || fail "the suite failed"

ran=$(sed -n 's/^Ran \([0-9]*\) tests.*/\1/p' "$work/log")
skipped=$(sed -n 's/^OK (skipped=\([0-9]*\))$/\1/p' "$work/log")
passed=$((ran - ${skipped:-0}))
((passed >= least_passed)) || fail "only $passed tests passed, not $least_passed"

# The line before a skip names the test, if that has a description.
unexplained=$(awk '/skipped ["\047]/ { print (/^test_/ ? "" : before) " " $0 } /^test_/ { before = $0 }' "$work/log" |
    grep -v -E -f <(grep -v -E '^(#|$)' pyverbs_skips.txt) || true)
[[ -z $unexplained ]] || fail "skipped for an unknown reason: $unexplained"
echo "$passed passed, $skipped skipped"
