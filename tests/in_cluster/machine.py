"""What a real kubelet needs from this machine, and the one thing that namespaces do not clean up."""

import contextlib
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

from scheduler.objects.errors import UserError

UNSHARE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
CGROUPS = Path("/sys/fs/cgroup")
# By bit number in linux/capability.h.
CAPABILITIES = {
    12: "CAP_NET_ADMIN, to make the pod network",
    18: "CAP_SYS_CHROOT, to build images",
    21: "CAP_SYS_ADMIN, to make namespaces and mounts",
    27: "CAP_MKNOD, to make the containers' devices",
}
# Each with a file that it provides.
DEBIAN_PACKAGES = {
    "buildah": "buildah",
    "busybox-static": None,
    "containerd": "containerd",
    "containernetworking-plugins": "/usr/lib/cni/bridge",
    "debootstrap": "debootstrap",
    "iproute2": "ip",
    "runc": "runc",
}


def require_rights():
    if os.geteuid() != 0:
        raise UserError("a kubelet needs root: run `sudo make test-in-cluster`")
    held = int(re.search(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[1], 16)
    if missing := [purpose for bit, purpose in CAPABILITIES.items() if not held >> bit & 1]:
        raise UserError(f"this process lacks {'; '.join(missing)}")
    if not any(os.access(procs, os.W_OK) for procs in _in_each_hierarchy("cgroup.procs")):
        raise UserError(f"containers need write access to {CGROUPS}")
    if not os.access("/dev/kmsg", os.R_OK):
        raise UserError("the kubelet needs to read /dev/kmsg")
    trial = subprocess.run([*UNSHARE, "true"], stderr=subprocess.PIPE, text=True)
    if trial.returncode:
        raise UserError(f"this process may not make network, mount and PID namespaces: {trial.stderr.strip()}")


def install_debian_packages():
    if not shutil.which("apt-get"):
        raise UserError("it installs a container runtime with apt-get, so it needs Debian or Ubuntu")
    if missing := [package for package in DEBIAN_PACKAGES if not _provided(package)]:
        environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        # One unreachable source fails the update. If it was one that matters, the install says so.
        subprocess.run(["apt-get", "update", "-qq"], env=environment)
        subprocess.run(["apt-get", "install", "-qq", "--no-install-recommends", *missing], env=environment, check=True)


def _provided(package):
    # Docker's own packages provide containerd and runc too, and installing Debian's would remove them.
    if provided_file := DEBIAN_PACKAGES[package]:
        return shutil.which(provided_file)
    status = subprocess.run(["dpkg-query", "--show", "--showformat=${db:Status-Status}", package], capture_output=True)
    return status.stdout == b"installed"


@contextlib.contextmanager
def removing_new_cgroups():
    """Containers that end with their PID namespace leave empty cgroups. The kernel keeps any that is in use."""
    before = _container_cgroups()
    try:
        yield
    finally:
        deadline = time.monotonic() + 10
        while (left := _container_cgroups() - before) and time.monotonic() < deadline:
            for cgroup in sorted(left, reverse=True):
                with contextlib.suppress(OSError):
                    cgroup.rmdir()
            time.sleep(0.1)


def _container_cgroups():
    return {each for parent in _in_each_hierarchy("k8s.io") for each in (parent, *parent.glob("*/"))}


def _in_each_hierarchy(name):
    return [*CGROUPS.glob(name), *CGROUPS.glob(f"*/{name}")]
