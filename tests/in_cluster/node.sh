#!/usr/bin/env bash
# One node, in a mount namespace of its own: starts containerd, imports the images, then runs the kubelet.
set -euo pipefail
archives=$1 containerd_config=$2 network=$3
shift 3
umask 022

for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 tmpfs "$folder"; done
mount --make-rshared /
unset TMPDIR
install -D "$network" /run/cni/net.d/pods.conflist

containerd --config "$containerd_config" &
until [[ -S /run/containerd/containerd.sock ]]; do
  kill -0 $!
  sleep 0.1
done
for archive in "$archives"/*.tar; do ctr --namespace k8s.io images import "$archive"; done
exec "$@"
