"""Real nodes: a kubelet and a containerd each, on one private network with a bridge per node."""

import json
import os
import subprocess
from pathlib import Path

from scheduler.sandbox.manifests import HOST_LABEL
from scheduler.sandbox.processes import Process
from scheduler.sandbox.programs import program
from tests.in_cluster import images

CONTAINERD = f"""
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.BUSYBOX}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "/run/cni/net.d"}}
"""
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    # Only these namespaces can reach it.
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "clusterDNS": ["10.96.0.10"],  # Nothing answers there. Without one, every pod gets warnings.
    "enforceNodeAllocatable": [],
    "evictionHard": {"memory.available": "1Mi"},
    "failSwapOn": False,
    # Without a cgroup for each pod, the kubelet panics if it ever believes that a pod needs resizing.
    "featureGates": {"InPlacePodVerticalScaling": False},
    "healthzPort": 0,
    "imageGCHighThresholdPercent": 100,
    "makeIPTablesUtilChains": False,
    "nodeStatusUpdateFrequency": "2s",
    "oomScoreAdj": 0,
    "resolvConf": "",
    "volumePluginDir": "/var/lib/kubelet/volume-plugins",
}


def add_address(address):
    subprocess.run(["ip", "address", "add", f"{address}/32", "dev", "lo"], check=True)


def node(sandbox, number):
    """node-NUMBER on host-NUMBER, not yet started."""
    name, address = f"node-{number}", f"10.0.0.{number}"
    add_address(address)
    write = sandbox.workspace.new_file
    addresses = {"type": "host-local", "subnet": f"10.244.{number}.0/24"}
    bridge = {"type": "bridge", "bridge": f"pods{number}", "isDefaultGateway": True, "ipam": addresses}
    command = [
        *("unshare", "--mount", Path(__file__).with_name("node.sh")),
        os.environ[images.ARCHIVES_VARIABLE],
        write("containerd.toml", CONTAINERD),
        write("network.json", json.dumps({"cniVersion": "0.4.0", "name": "pods", "plugins": [bridge]})),
        program("kubelet"),
        f"--config={write('kubelet.json', json.dumps({**KUBELET, 'address': address}))}",
        f"--kubeconfig={sandbox.user_kubeconfig(f'system:node:{name}', ['system:nodes'])}",
        f"--hostname-override={name}",
        f"--node-ip={address}",
        f"--node-labels={HOST_LABEL}=host-{number}",
    ]

    def takes_pods():
        found = sandbox.list("Node", fields=f"metadata.name={name}")
        return any(is_ready(each) and not each["spec"].get("taints") for each in found)

    return Process(sandbox.workspace, name, command, takes_pods)


def is_ready(node_or_pod):
    conditions = node_or_pod["status"].get("conditions", ())
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)
