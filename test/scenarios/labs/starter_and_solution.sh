#!/bin/bash
# usage: starter_and_solution.sh LABS NUMBER GOAL
# The lab's check must fail on the starter, by missing GOAL, and pass on the solution, by meeting it.
set -euo pipefail
labs=$1 number=$2 goal=$3

expect_check() {
    local file=$1 wanted_status=$2 verdict=$3 status=0 output
    output=$("$labs/lab" check "$number" "$labs/$number"-*/"$file" 2>&1) || status=$?
    printf '== %s exits with %s\n%s\n' "$file" "$status" "$output"
    [[ $status == "$wanted_status" && $output == *"$verdict  $goal"* && $output != *warning:* ]]
}

expect_check starter.cpp 1 "FAILED"
expect_check solution.cpp 0 "ok    "
