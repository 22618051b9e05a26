#!/bin/sh
# Makes a Debian package of a tree that `make install PREFIX=/usr` has filled.
#   packaging/deb.sh WORK_FOLDER VERSION OUT_FOLDER      where the tree is WORK_FOLDER/debian/cyclebound
set -eu
umask 022

out=$(cd "$3" && pwd)
version=$2
maintainer="${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@localhost}>"
cd "$1"
root=debian/cyclebound
doc=$root/usr/share/doc/cyclebound

strip --remove-section=.comment "$root/usr/bin/cyclebound" "$root"/usr/lib/libcyclebound.so.*
gzip -9n "$root/usr/share/man/man1/cyclebound.1"
mkdir -p "$root/DEBIAN" "$doc"
echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
rm "$root/usr/share/cyclebound/LICENSE"
ln -s ../common-licenses/GPL-3 "$root/usr/share/cyclebound/LICENSE"
ln -s ../../cyclebound/README.md ../../cyclebound/docs "$doc"

cat >"$doc/copyright" <<END
Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/
Upstream-Name: cyclebound

Files: *
Copyright: the authors of cyclebound
License: GPL-3
 On Debian, the GNU General Public License, version 3, is in
 /usr/share/common-licenses/GPL-3.
END

cat >debian/changelog <<END
cyclebound ($version) unstable; urgency=medium

  * Built from the sources of version $version.

 -- $maintainer  $(date -Ru -d "@$SOURCE_DATE_EPOCH")
END
gzip -9n <debian/changelog >"$doc/changelog.gz"

cat >debian/control <<END
Source: cyclebound
Section: devel
Priority: optional
Maintainer: $maintainer

Package: cyclebound
Architecture: any
Depends: \${shlibs:Depends}
Recommends: graphviz
Suggests: gcc-arm-none-eabi, gcc-riscv64-unknown-elf, kcachegrind, lcov
Description: worst-case execution time analyzer and simulator for firmware
 cyclebound reads a firmware ELF for RV32 or Cortex-M and proves how few and
 how many cycles a function can take, and how much stack it needs. It runs the
 same ELF on its own cycle-accurate simulator, to check those bounds and to
 profile the program without a board.
END

dpkg-shlibdeps --warnings=0 "$root/usr/bin/cyclebound"
dpkg-gencontrol -P"$root"
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-deb --root-owner-group --build "$root" "$out" >/dev/null
echo "$out/cyclebound_${version}_$(dpkg --print-architecture).deb"
