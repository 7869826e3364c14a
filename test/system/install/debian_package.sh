#!/bin/bash
# shellcheck source=test/system/install/common.sh
source "$(dirname "$0")/common.sh"

command -v dpkg-deb >/dev/null || skip "this is no Debian system"
package=$("$sources/scripts/packaging/make-deb" "$build" .)

dpkg-deb --field "$package" Depends >depends
for library in libc6 libibverbs1 libsystemc; do
    expect_text depends "$library"
done
[[ "hcasim $(dpkg-deb --field "$package" Version)" == "$("$build/bin/hcasim" --version)" ]] ||
    fail "the package has another version than the program"

dpkg-deb --contents "$package" >contents
for file in bin/hcasim lib/hcasim/libhcasim-{preload,provider,rdmav34}.so lib/hcasim/libhcasim_model.a \
    lib/cmake/hcasim/hcasim-config.cmake include/hcasim/model/hca/adapter.h share/man/man1/hcasim.1.gz \
    share/doc/hcasim/{copyright,docs/install.md}; do
    expect_text contents " ./usr/$file"
done
if grep -vE '^(drwxr-xr-x|-rwxr-xr-x|-rw-r--r--|lrwxrwxrwx) root/root .* \./(usr/|$)' contents; then
    fail "these have a wrong mode, owner or place"
fi

dpkg-deb --raw-extract "$package" root
(cd root && md5sum --check --quiet DEBIAN/md5sums)
"$sources/test/system/install/follow_links.py" root/usr/share/doc/hcasim
if grep -E '(scripts|test|build)/' root/usr/share/doc/hcasim/README.md; then
    fail "the installed README names files that only the sources have"
fi
expect_main_job_without_privileges "$work/root/usr/bin/hcasim"
