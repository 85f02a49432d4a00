#!/usr/bin/env bash
# make_guest_image.sh FOLDER MIRROR PACKAGE...: makes the disk, kernel and ssh key of the lab's virtual machines.
# Run it in a mount namespace of its own. The guests have no network beyond the lab, so all packages are installed here.
set -euo pipefail
folder=$1 mirror=$2
shift 2

mkdir -p "$(dirname "$folder")"
scratch=$(mktemp --directory "$folder.XXXXXX")
root=$scratch/root
trap 'umount --quiet "$root/proc" || true; rm -rf --one-file-system "$scratch"' EXIT
mkdir "$scratch/image"

debootstrap --variant=minbase trixie "$root" "$mirror" >/dev/null
mount -t proc proc "$root/proc"
install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
install -D -m 644 /dev/stdin "$root/etc/initramfs-tools/conf.d/lab" <<<'MODULES=list'
in_root() { DEBIAN_FRONTEND=noninteractive chroot "$root" "$@"; }
apt_install() {
  in_root apt-get install -qq --yes --no-install-recommends -o Dpkg::Options::=--force-unsafe-io "$@" >/dev/null
}

apt_install systemd-sysv udev dbus initramfs-tools zstd kmod
printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic >"$root/etc/initramfs-tools/modules"
apt_install linux-image-amd64 apparmor docker.io docker-cli openssh-server sudo iproute2 nftables procps curl \
  wireguard-tools wireguard-go etcd-server firewalld rpm "$@"
apt_install systemd-resolved # Last, because it takes over resolv.conf.
in_root systemctl --quiet enable systemd-networkd
in_root systemctl --quiet disable etcd firewalld apt-daily.timer apt-daily-upgrade.timer
in_root useradd --create-home --groups docker deploy

# The addresses and MAC addresses are those of lab/guest.py.
for number in 1 2; do
  cat >"$root/etc/systemd/network/n$number.network" <<END
[Match]
MACAddress=02:00:c0:00:02:$(printf %02x $((10 + number)))
[Network]
Address=192.0.2.$((10 + number))/24
Gateway=192.0.2.1
DNS=192.0.2.1
IPv6AcceptRA=no
LinkLocalAddressing=no
END
done
ssh-keygen -q -t ed25519 -N '' -C lab -f "$scratch/image/key"
install -D -m 600 "$scratch/image/key.pub" "$root/root/.ssh/authorized_keys"
echo '/dev/vda / ext4 defaults 0 0' >"$root/etc/fstab"
: >"$root/etc/machine-id"
rm -rf "$root"/{etc/hostname,usr/sbin/policy-rc.d,var/lib/dbus/machine-id}
rm -rf "$root"/var/{lib/apt/lists,cache/apt/archives}/*.*
touch "$root"/{etc,var}/.updated # Spares each boot the rebuilding of caches.

umount "$root/proc"
cp "$root/vmlinuz" "$root/initrd.img" "$scratch/image"
mkfs.ext4 -q -d "$root" "$scratch/image/disk" 6G
mv --no-target-directory "$scratch/image" "$folder"
