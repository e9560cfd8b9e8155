#!/bin/bash
# make-image.sh SUITE DIR: a disk with Debian 13, the Slurm of Debian's SUITE and no Crossjack, for the reference site.
# DIR gets `disk`, `vmlinuz`, `initrd`, root's ssh `key`, and the `tree` that they were made of. Needs root.
# Slurm has no settings yet, and neither it nor MariaDB starts at boot.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive LC_ALL=C
umask 022

suite=${1:?SUITE} place=$(realpath -m "${2:?DIR}")
tree=$place/tree

inside() { unshare --mount --pid --uts --fork --mount-proc="$tree/proc" chroot "$tree" bash -e; }

install_debian() {
  [[ -x $tree/usr/bin/apt-get ]] || debootstrap --variant=minbase trixie "$tree"
  cp /etc/resolv.conf /etc/hosts "$tree/etc"
  echo "deb http://deb.debian.org/debian trixie main" >"$tree/etc/apt/sources.list"
  apt-config dump Acquire::Check-Valid-Until Acquire::Check-Date >"$tree/etc/apt/apt.conf.d/90from-host"
  printf '#!/bin/sh\nexit 101\n' >"$tree/usr/sbin/policy-rc.d" # start no service on install
  chmod +x "$tree/usr/sbin/policy-rc.d"
  echo force-unsafe-io >"$tree/etc/dpkg/dpkg.cfg.d/unsafe-io"
  mkdir -p "$tree/etc/initramfs-tools/conf.d"
  printf '%s\n' MODULES=list RESUME=none >"$tree/etc/initramfs-tools/conf.d/site"
  SUITE=$suite inside <<'SCRIPT'
apt-get update
apt-get install -y --no-install-recommends systemd-sysv udev dbus initramfs-tools iproute2 procps openssh-server \
  ipmitool munge mariadb-server
printf '%s\n' virtio_pci virtio_blk ext4 >/etc/initramfs-tools/modules
compgen -G '/boot/vmlinuz-*' || apt-get install -y --no-install-recommends linux-image-amd64
[[ $SUITE == trixie ]] || { echo "deb http://deb.debian.org/debian $SUITE main" >>/etc/apt/sources.list; apt-get update; }
apt-get install -y --no-install-recommends slurmctld slurmd slurmdbd slurm-client slurm-wlm-{mysql,jwt}-plugin
apt-get clean
rm -rf /var/lib/apt/lists/*
SCRIPT
  rm "$tree/usr/sbin/policy-rc.d"
}

# Both hosts boot from this disk, and take their name from the kernel's command line. Neither has a route out.
set_up_hosts() {
  inside <<'SCRIPT'
rm -f /etc/hostname /etc/resolv.conf
: >/etc/machine-id
printf '%s\n' '127.0.0.1 localhost' '10.77.0.1 monitor' '10.77.0.11 n1' >/etc/hosts
network() { printf '[Match]\nMACAddress=52:54:00:00:00:%s\n[Network]\nAddress=%s/24\nLinkLocalAddressing=no\n' "$@"; }
network 01 10.77.0.1 >/etc/systemd/network/monitor.network
network 11 10.77.0.11 >/etc/systemd/network/n1.network
network ff 10.0.2.15 >/etc/systemd/network/test.network
echo 'home /home 9p trans=virtio,msize=262144 0 0' >/etc/fstab
echo 9pnet_virtio >/etc/modules-load.d/home.conf
id alice || useradd --uid 2001 --shell /bin/bash alice
id bob || useradd --uid 2002 --shell /bin/bash bob

rm -rf /root/.ssh && mkdir -m 700 /root/.ssh
ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
cp /root/.ssh/id_ed25519.pub /root/.ssh/authorized_keys
echo "* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >/root/.ssh/known_hosts

# Emulation is slow, and the more so on a busy machine.
mkdir -p /etc/systemd/system.conf.d
printf '[Manager]\nDefaultTimeoutStartSec=600\n' >/etc/systemd/system.conf.d/slow.conf
systemctl enable systemd-networkd
systemctl disable mariadb slurmctld slurmd slurmdbd
rm -f /etc/init.d/* /usr/lib/systemd/system-generators/systemd-{ssh,sysv}-generator
systemctl mask apt-daily.timer apt-daily-upgrade.timer getty.target e2scrub_reap.service ldconfig.service
SCRIPT
}

make_disk() {
  cp "$tree"/boot/vmlinuz-* "$place/vmlinuz"
  cp "$tree"/boot/initrd.img-* "$place/initrd"
  install -m 600 "$tree/root/.ssh/id_ed25519" "$place/key"
  rm -f "$place/disk.new"
  mke2fs -q -t ext4 -d "$tree" "$place/disk.new" 4G
  mv "$place/disk.new" "$place/disk"
}

mkdir -p "$place"
install_debian
set_up_hosts
make_disk
