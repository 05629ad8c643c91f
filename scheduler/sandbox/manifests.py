"""Builders of Kubernetes objects as plain dicts.

Any further keyword is merged into the object, deeply: `pod("a", spec={"priority": 5})`. None removes a field.
Each object has a UID, for use with no API server; a server replaces it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

Manifest = dict[str, Any]
Quantity = str | int | float
Labels = Mapping[str, str]

HOST_LABEL = "ballast/physical-host"
ZONE_LABEL = "topology.kubernetes.io/zone"
HOSTNAME_LABEL = "kubernetes.io/hostname"
GPU = "nvidia.com/gpu"
IMAGE = "registry.k8s.io/pause:3.10"


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Manifest:
    """A JSON merge patch applied to a copy."""
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, Mapping):
            result[key] = merged(result.get(key, {}), value)
        else:
            result[key] = value
    return result


def manifest(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Manifest:
    """An object of any kind."""
    metadata = {"name": name, "namespace": namespace, "uid": f"{kind.lower()}-{namespace or 'cluster'}-{name}"}
    return merged(merged({}, {"apiVersion": api_version, "kind": kind, "metadata": metadata}), fields)


def _quantities(amounts: Mapping[str, Quantity | None]) -> dict[str, str]:
    return {name: str(amount) for name, amount in amounts.items() if amount is not None}


def node(
    name: str,
    cpu: Quantity = 8,
    memory: Quantity = "32Gi",
    *,
    pods: int = 110,
    gpus: int = 0,
    resources: Mapping[str, Quantity] | None = None,
    host: str | None = None,
    zone: str | None = None,
    labels: Labels | None = None,
    taints: Sequence[Manifest] | None = None,
    **fields: Any,
) -> Manifest:
    room = _quantities({"cpu": cpu, "memory": memory, "pods": pods, GPU: gpus or None, **(resources or {})})
    built = manifest(
        "v1",
        "Node",
        name,
        metadata={"labels": {HOSTNAME_LABEL: name, HOST_LABEL: host, ZONE_LABEL: zone, **(labels or {})}},
        spec={"taints": taints},
        status={"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    )
    return merged(built, fields)


def pod(
    name: str,
    cpu: Quantity | None = "100m",
    memory: Quantity | None = "128Mi",
    *,
    gpus: int = 0,
    resources: Mapping[str, Quantity] | None = None,
    namespace: str = "default",
    labels: Labels | None = None,
    annotations: Labels | None = None,
    scheduler: str = "ballast",
    node: str | None = None,
    owner: Manifest | None = None,
    container: Manifest | None = None,
    **fields: Any,
) -> Manifest:
    """A pod of one container. `node` binds it, `owner` is its controller, and `container` is merged into its own."""
    others = _quantities({GPU: gpus or None, **(resources or {})})
    requests = _quantities({"cpu": cpu, "memory": memory}) | others
    main = {"name": "main", "image": IMAGE, "resources": {"requests": requests, "limits": others or None}}
    built = manifest(
        "v1",
        "Pod",
        name,
        namespace,
        metadata={"labels": labels, "annotations": annotations, "ownerReferences": owner and [_controlled_by(owner)]},
        spec={"schedulerName": scheduler, "nodeName": node, "containers": [merged(merged({}, main), container or {})]},
    )
    return merged(built, fields)


def _controlled_by(owner: Manifest) -> Manifest:
    name, uid = owner["metadata"]["name"], owner["metadata"]["uid"]
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid, "controller": True}


def workload(kind: str, name: str, replicas: int = 1, template: Manifest | None = None, **fields: Any) -> Manifest:
    """A controller of pods like `template`, a `pod(...)`. It selects the template's labels, or else `app: NAME`."""
    template = template or pod(name)
    labels = template["metadata"].get("labels") or {"app": name}
    metadata = {"labels": labels, "annotations": template["metadata"].get("annotations")}
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": metadata, "spec": template["spec"]},
    }
    return merged(manifest("apps/v1", kind, name, template["metadata"]["namespace"], spec=spec), fields)


def deployment(name: str, replicas: int = 1, template: Manifest | None = None, **fields: Any) -> Manifest:
    return workload("Deployment", name, replicas, template, **fields)


def replica_set(name: str, replicas: int = 1, template: Manifest | None = None, **fields: Any) -> Manifest:
    return workload("ReplicaSet", name, replicas, template, **fields)


def replicas_of(owner: Manifest) -> list[Manifest]:
    """The pods, NAME-0 and up, that a controller would create. On a server, pass the owner as it was created."""
    name, namespace = owner["metadata"]["name"], owner["metadata"]["namespace"]
    owned = {"metadata": {"ownerReferences": [_controlled_by(owner)]}}
    template = merged(owner["spec"]["template"], owned)
    return [manifest("v1", "Pod", f"{name}-{n}", namespace, **template) for n in range(owner["spec"]["replicas"])]


def namespace(name: str, labels: Labels | None = None) -> Manifest:
    return manifest("v1", "Namespace", name, metadata={"labels": labels})


def priority_class(name: str, value: int, **fields: Any) -> Manifest:
    return manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


def nodes_on_hosts(vms_per_host: Sequence[int], zones: int = 1, **shape: Any) -> list[Manifest]:
    """Nodes host-1-vm-1 and up. Hosts are dealt out to the zones in turn."""
    return [
        node(f"host-{host + 1}-vm-{vm + 1}", host=f"host-{host + 1}", zone=f"zone-{host % zones + 1}", **shape)
        for host, vms in enumerate(vms_per_host)
        for vm in range(vms)
    ]


def scheduler_config(**fields: Any) -> Manifest:
    """A KubeSchedulerConfiguration, with leader election off."""
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    return merged({**header, "leaderElection": {"leaderElect": False}}, fields)
