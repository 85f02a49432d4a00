#!/bin/sh
# host_init.sh NAME FOLDER: makes fresh namespaces look like a machine of their own, then keeps them alive.
set -eu
name=$1 folder=$2

hostname "$name"
ip link set lo up

# The machine's resolv.conf may be a link into /run, which is about to be covered.
resolv_conf=$(readlink -m /etc/resolv.conf)
mount --bind "$folder/run" /run
if [ ! -e "$resolv_conf" ]; then install -D /dev/null "$resolv_conf"; fi
mount --bind "$folder/resolv.conf" "$resolv_conf"

# The engine reads its configuration here, and 20.10 also writes its identity.
mkdir -p /etc/docker
mount --bind "$folder/etc-docker" /etc/docker

# A sysfs shows the links of the namespace that mounted it. The cgroups below it have to be carried over.
mkdir /run/cgroup
mount --rbind /sys/fs/cgroup /run/cgroup
mount -t sysfs sysfs /sys
mount --move /run/cgroup /sys/fs/cgroup
rmdir /run/cgroup

mount --make-rshared /

# Our input closes when the lab's process ends, however it ends, and the whole host goes with us.
echo ready
exec cat
