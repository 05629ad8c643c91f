"""Random pods that the API server accepts, mixing every rule."""

from scheduler.sandbox.manifests import GPU, manifest, merged
from tests.support.random_rules import (
    NODE_LABELS,
    POD_LABELS,
    chance,
    random_labels,
    random_namespace_name,
    random_node_affinity,
    random_pod_affinity,
    random_spread_constraints,
    random_toleration,
    several,
    some,
    sometimes,
)
from tests.support.random_volumes import random_pod_volumes

PRIORITIES = {"low": -10, "high": 100, "highest": 1000}
OVERHEAD = {"cpu": "250m", "memory": "120Mi"}
HUGE_PAGES = "hugepages-2Mi"
IMAGES = {"example.com/small:1": 2**24, "example.com/large:latest": 900 * 2**20, "example.com:5000/vast:2": 3 * 2**30}
"""With the size of each."""
TIMESTAMP = "2024-01-01T00:00:00Z"
_CPUS = ("0", "1500u", "100m", "250m", "0.5", "1", "1")
_MEMORIES = ("0", "100m", "64Mi", "129e6", "0.5Gi", "1Gi", "2G")


def random_pod(random, name, node_names, scheduler="ballast", volumes=True, density=1.0):
    """A pending pod. `density` scales how many rules it has."""
    namespace = random_namespace_name(random)
    labels = random_labels(random, POD_LABELS) | random_labels(random, {"revision": ("1", "2")}, 0.6)
    affinity = sometimes(
        random,
        nodeAffinity=(0.35 * density, lambda: random_node_affinity(random, node_names)),
        podAffinity=(0.25 * density, lambda: random_pod_affinity(random)),
        podAntiAffinity=(0.3 * density, lambda: random_pod_affinity(random)),
    )
    rules = sometimes(
        random,
        nodeSelector=(0.2 * density, lambda: random_labels(random, NODE_LABELS, 0.2)),
        tolerations=(0.5, lambda: several(random, lambda: random_toleration(random), 3)),
        topologySpreadConstraints=(0.35 * density, lambda: random_spread_constraints(random)),
        volumes=(0.3 * volumes, lambda: random_pod_volumes(random, namespace)),
    )
    spec = {"schedulerName": scheduler, "affinity": affinity or None, **rules, **_containers(random)}
    if chance(random, 0.4):
        priority_class = random.choice(list(PRIORITIES))
        spec |= {"priorityClassName": priority_class, "priority": PRIORITIES[priority_class]}
    if chance(random, 0.1):
        spec |= {"runtimeClassName": "sandboxed", "overhead": OVERHEAD}
    owners = [_owner(random, namespace, labels["app"])] if "app" in labels and chance(random, 0.5) else None
    return manifest("v1", "Pod", name, namespace, metadata={"labels": labels, "ownerReferences": owners}, spec=spec)


def random_running_pod(random, name, node_names, volumes=True):
    """On a node whether it fits there or not. It may be finished, terminating, or in the middle of a resize."""
    pod = random_pod(random, name, node_names, random.choice(("ballast", "other")), volumes, density=0.5)
    phase = random.choices(("Running", "Pending", "Succeeded", "Failed"), (16, 2, 1, 1))[0]
    ready = {"type": "Ready", "status": str(phase == "Running" and chance(random, 0.9))}
    status = {"phase": phase, "startTime": f"2024-01-01T00:00:{random.randrange(60):02}Z", "conditions": [ready]}
    if chance(random, 0.25):
        status |= random_resize(random, pod, [ready])
    metadata = {"deletionTimestamp": TIMESTAMP if chance(random, 0.12) else None}
    return merged(pod, {"metadata": metadata, "spec": {"nodeName": random.choice(node_names)}, "status": status})


def random_resize(random, pod, conditions):
    """A status in which the containers hold other amounts than the spec asks for."""

    def statuses(containers):
        return [
            {
                "name": container["name"],
                **sometimes(
                    random,
                    resources=(0.8, lambda: {"requests": _cpu_and_memory(random)}),
                    allocatedResources=(0.7, lambda: _cpu_and_memory(random)),
                ),
            }
            for container in containers
        ]

    pending = {"type": "PodResizePending", "status": "True", "reason": random.choice(("Infeasible", "Deferred"))}
    return {
        "containerStatuses": statuses(pod["spec"]["containers"]),
        "initContainerStatuses": statuses(pod["spec"].get("initContainers", ())),
        "conditions": [*conditions, pending] if chance(random, 0.6) else conditions,
    }


def _owner(random, namespace, app):
    kind = random.choice(("ReplicaSet", "ReplicaSet", "StatefulSet", "ReplicationController"))
    api_version = "v1" if kind == "ReplicationController" else "apps/v1"
    uid = manifest(api_version, kind, app, namespace)["metadata"]["uid"]
    return {"apiVersion": api_version, "kind": kind, "name": app, "uid": uid, "controller": True}


def _cpu_and_memory(random, cpus=_CPUS, memories=_MEMORIES):
    return sometimes(random, cpu=(0.8, lambda: random.choice(cpus)), memory=(0.8, lambda: random.choice(memories)))


def _containers(random):
    # Pod-level requests must cover the containers' own, so those stay small beside them.
    pod_level = _cpu_and_memory(random, ("500m", "2"), ("512Mi", "3Gi")) if chance(random, 0.12) else {}
    ports = [(port, protocol) for port in (80, 443) for protocol in ("TCP", "TCP", "UDP")]
    free_ports = list(dict.fromkeys(some(random, ports))) if chance(random, 0.2) else []

    def container(name):
        requests = _cpu_and_memory(random, _CPUS[:3], _MEMORIES[:3]) if pod_level else _cpu_and_memory(random)
        limits = sometimes(
            random,
            **{
                GPU: (0.08, lambda: random.choice("012")),
                HUGE_PAGES: (0.04 * bool(requests and not pod_level), lambda: random.choice(("256Mi", "1Gi"))),
                "ephemeral-storage": (0.06, lambda: random.choice(("1Gi", "7Gi"))),
            },
        )
        image = random.choice((*IMAGES, "example.com/large", "example.com:5000/vast"))
        built = {"name": name, "image": image, "resources": {"requests": requests | limits, "limits": limits}}
        if free_ports and chance(random, 0.7):
            port, protocol = free_ports.pop()
            address = sometimes(random, hostIP=(0.5, lambda: random.choice(("0.0.0.0", "192.0.2.1", "192.0.2.2"))))
            built["ports"] = [{"containerPort": port, "hostPort": port, "protocol": protocol, **address}]
        return built

    init = [
        container(f"init-{number}") | sometimes(random, restartPolicy=(0.5, lambda: "Always"))
        for number in range(random.choice((0, 0, 0, 0, 1, 2, 3)))
    ]
    return {
        "initContainers": init or None,
        "containers": [container(f"main-{number}") for number in range(random.choice((1, 1, 2)))],
        "resources": {"requests": pod_level} if pod_level else None,
    }
