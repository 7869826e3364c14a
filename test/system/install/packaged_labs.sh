#!/bin/bash
# A student, who is an ordinary user, works in a copy of the labs from the Debian package.
# shellcheck source=test/system/install/common.sh
source "$(dirname "$0")/common.sh"

command -v dpkg-deb >/dev/null || skip "this is no Debian system"
dpkg-deb --extract "$("$sources/scripts/packaging/make-deb" "$build" .)" root
hcasim() {
    "$build/test/system/install/confine" "$work/root/usr/bin/hcasim" "$@"
}

# Takes a status and the words of a command. Leaves what it printed in the file `output`.
expect_status() {
    local status=0
    hcasim "${@:2}" >output 2>&1 || status=$?
    ((status == $1)) || fail "'${*:2}' exited with $status: $(cat output)"
}

mkdir --mode 777 home
cd home
hcasim lab init student
hcasim lab init teacher --teacher
expect_status 125 lab init student
expect_text output "may hold your work"
expect_status 125 lab check 1
expect_text output "hcasim lab init"
[[ $(grep -rl '<summary>Answers' teacher | wc -l) == 9 ]] || fail "the teacher's copy lacks answers"
if grep -rlE 'Answers|<details>' student || find student -name 'solution*' | grep .; then
    fail "the student's copy holds answers"
fi
"$sources/test/system/install/follow_links.py" student

cd student
number=0
while read -r goal; do
    number=$((number + 1))
    expect_status 1 lab check $number
    expect_text output "FAILED  $goal"
    expect_status 0 lab check $number ../teacher/$number-*/solution.cpp
    expect_text output "ok      $goal"
    ! grep 'warning:\|not exact' output || fail "lab $number is not quiet"
done <<'END'
the server receives the greeting
8 bytes need no read of the WQE
at most one doorbell for 8 WRITEs
the thread leaves its core idle
only the first fetch
a lone SEND that is lost
by hand, both QPs are ready to send
all 2000 messages arrive
every lookup by READ finds the right value
END

expect_status 1 lab check 1 --json
python3 -c 'import json
marks = json.load(open("output"))
assert not marks["passed"] and [goal["met"] for goal in marks["goals"]] == [False, False], marks
assert marks["figures"]["first_posted_ns"] > 0, marks'

sed 's/return ibv_post_send/std::exit(0); &/; 1i #include <cstdlib>' 1-*/starter.cpp >../leaves.cpp
expect_status 1 lab check 1 ../leaves.cpp
expect_text output "left before it was judged"
