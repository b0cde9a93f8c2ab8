#!/bin/sh
# The first process of the virtual machine, which ends with it.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

# Bubblewrap cannot leave the file system that the kernel starts in, but it can a mount of that.
if [ $# = 0 ]; then
  mkdir -p /new
  mount --bind / /new
  cd /new
  mount --move . /
  exec chroot . /boot.sh again
fi

mkdir -p /proc /dev
mount -t proc proc /proc
mount -t devtmpfs dev /dev
mkdir /dev/pts
mount -t devpts pts /dev/pts
echo 'user:x:1000:1000::/tmp:/bin/sh' >/etc/passwd
setpriv --reuid=1000 --regid=1000 --clear-groups sh /as-user.sh folder pipx
echo "passed: all on $(uname -m)"
echo o >/proc/sysrq-trigger
sleep 60
