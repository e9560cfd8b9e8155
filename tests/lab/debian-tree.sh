#!/bin/bash
# debian-tree.sh TREE SUITE PACKAGE...: makes a root tree of Debian's SUITE with those packages, and starts no service.
set -euo pipefail
tree=${1:?TREE} suite=${2:?SUITE}
shift 2

[[ -x $tree/usr/bin/apt-get ]] || debootstrap --variant=minbase "$suite" "$tree"
printf '#!/bin/sh\nexit 101\n' >"$tree/usr/sbin/policy-rc.d"
chmod +x "$tree/usr/sbin/policy-rc.d"
# The tree's apt checks index dates exactly as the host's does.
apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date >"$tree/etc/apt/apt.conf.d/90from-host"
unshare --mount --pid --fork --mount-proc="$tree/proc" chroot "$tree" sh -es -- "$@" <<'SCRIPT'
export DEBIAN_FRONTEND=noninteractive LC_ALL=C
apt-get update </dev/null
apt-get install -y --no-install-recommends "$@" </dev/null
apt-get clean
SCRIPT
