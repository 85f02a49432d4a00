#!/usr/bin/env bash
# build_in_root.sh ROOT: follows the README's build of the last commit in a throwaway copy of a bare Debian.
# Run it from the clone, in mount and PID namespaces of its own.
set -euo pipefail

scratch=$(mktemp --directory /var/tmp/shoal-build.XXXXXX)
root=$scratch/root
trap 'umount --recursive --quiet "$root" || true; rm -rf --one-file-system "$scratch"' EXIT
mkdir "$root" "$scratch"/{upper,work}
mount -t overlay overlay -o "lowerdir=$1,upperdir=$scratch/upper,workdir=$scratch/work" "$root"
mount -t proc proc "$root/proc"
for device in null zero urandom; do mount --bind "/dev/$device" "$root/dev/$device"; done
cp /etc/resolv.conf /etc/hosts "$root/etc"
mkdir "$root/src"
git -c "safe.directory=$PWD" archive HEAD | tar --extract --directory "$root/src"
chroot "$root" env --ignore-environment PATH=/usr/sbin:/usr/bin HOME=/root \
  sh -ec 'cd /src; scripts/deps; scripts/package deb; apt-get install --simulate ./build/packages/shoal_*.deb'
