#!/bin/sh
# Makes its own folder the root of the namespaces that it runs in, and serves /files there.
set -eu

root=$(dirname "$0")
mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
cd "$root"
pivot_root . mnt
umount -l /mnt
ip link set lo up
echo '127.0.0.1 localhost' >/etc/hosts

cd /files
openssl s_server -quiet -WWW -accept 443 -cert /certificate.pem -key /key.pem >/dev/null 2>&1 &
CURL_CA_BUNDLE=/certificate.pem setpriv --reuid=1000 --regid=1000 --clear-groups \
  sh /as-user.sh folder https pipx uv
