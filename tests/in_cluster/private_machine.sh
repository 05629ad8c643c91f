#!/usr/bin/env bash
# The first process of fresh network, mount and PID namespaces. Prepares them, then runs its arguments.
set -euo pipefail

for folder in /run /dev/shm; do mount -t tmpfs tmpfs "$folder"; done
mkdir /run/tmp /run/sysctls
export TMPDIR=/run/tmp

# The kubelet sets these for the whole machine unless they already read as it wants.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run/sysctls)
  echo "${setting#*=}" > "$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

ip link set lo up
echo 1 > /proc/sys/net/ipv4/ip_forward

# Not exec: this shell stays to reap the containers' orphans, and everything ends when it does.
"$@"
exit
