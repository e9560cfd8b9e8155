#!/bin/bash
# fetch-libraries.sh IMAGE DEBS: downloads into DEBS/libraries what the packages in DEBS need and the image lacks.
# Packages that were built on this machine name its release's libraries, so apt may take those too.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C

tree=$(realpath "${1:?IMAGE}")/tree debs=$(realpath "${2:?DEBS}")
work=$(mktemp -d "$tree/tmp/libraries.XXXXXX")
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
mkdir -p "$work"/{lists,archives}/partial "$debs/libraries"
cp "$debs"/*.deb "$work"
cp "$tree/etc/apt/sources.list" "$work"
echo "deb http://deb.debian.org/debian $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release) main" >>"$work/sources.list"
cp /etc/resolv.conf /etc/hosts "$work"

unshare --mount bash -es "$tree" "$work" <<'SCRIPT'
tree=$1 work=$2 here=${2#"$1"}
for name in resolv.conf hosts; do touch "$tree/etc/$name"; mount --bind "$work/$name" "$tree/etc/$name"; done
apt=(chroot "$tree" apt-get -o "Dir::Etc::sourcelist=$here/sources.list" -o "Dir::State::lists=$here/lists"
     -o "Dir::Cache=$here" -o Acquire::Languages=none)
"${apt[@]}" update
ours=("$work"/*.deb)
"${apt[@]}" install -y --download-only --no-install-recommends "${ours[@]#"$tree"}"
SCRIPT
find "$work/archives" -name '*.deb' -exec mv -t "$debs/libraries" {} +
