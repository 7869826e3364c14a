#!/bin/bash
# shellcheck source=test/system/install/common.sh
source "$(dirname "$0")/common.sh"

install_to first
moved="$work/moved, with: odd signs"
mv first "$moved"
expect_main_job_without_privileges "$moved/bin/hcasim"

# Through a link, as from ~/bin, it must still use its own libraries and not the build's.
ln -s "$moved/bin/hcasim" hcasim
./hcasim run -- cat /proc/self/maps >maps
expect_text maps "$moved/lib/hcasim/libhcasim-preload.so"
if grep -rlF -e "$work/first" -e "$build" "$moved"/{lib/cmake,share/man}; then
    fail "these name the prefix or the build"
fi

# Every word of every help page is in the manual page.
LC_ALL=C groff -man -ww -Tascii -P-cbou -rLL=500n "$moved/share/man/man1/hcasim.1" >page 2>warnings
[[ ! -s warnings ]] || fail "$(cat warnings)"
expect_text page "$(./hcasim --version)"
subcommands=$(./hcasim --help | sed -n '/^Subcommands:/,/^$/s/^  \([^ ]*\).*/\1/p')
[[ $subcommands == *pair* ]] || fail "the help lists no subcommands"
for subcommand in $subcommands; do
    ./hcasim "$subcommand" --help | grep -vE '^[A-Z][a-z ]*:$' | sed 's/^Usage: //'
done | tr -s ' ' '\n' | LC_ALL=C grep -x '[[:graph:]]\+' | sort -u >helped
tr -s ' ' '\n' <page | sort -u | comm -13 - helped >missing
[[ ! -s missing ]] || fail "the manual page lacks: $(cat missing)"
