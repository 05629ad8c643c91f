"""The work that both schedulers are given. Each workload fills a cluster that so far has only its nodes."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Protocol

from scheduler.sandbox.client import concurrently
from scheduler.sandbox.manifests import (
    GPU,
    HOSTNAME_LABEL,
    ZONE_LABEL,
    Manifest,
    manifest,
    merged,
    node,
    pod,
    priority_class,
    replica_set,
    replicas_of,
)
from scheduler.sandbox.outcome import replicas_per_domain

NODE_CPU = 32
VMS_PER_HOST = 10
ZONES = 5
SERVICES = 40
CSI_DRIVER = "disk.example.com"


@dataclass(frozen=True)
class Size:
    nodes: int
    pods: int
    seed: int


class Stage(Protocol):
    """Where a workload is set up: an API server, or a list of objects for the engine alone."""

    def create(self, manifest: Manifest) -> Manifest: ...
    def create_many(self, manifests: Iterable[Manifest]) -> list[Manifest]: ...
    def patch_status(self, kind: str, name: str, status: Manifest) -> Manifest: ...


@dataclass(frozen=True)
class Workload:
    title: str
    prepare: Callable[[Stage, Size], list[Manifest]]
    """Creates whatever the backlog needs, and returns the backlog in the order in which it should be queued."""
    broken_rule: Callable[[list[Manifest], list[Manifest]], str | None] = lambda nodes, pods: None
    churn: bool = False


def node_name(number: int) -> str:
    return f"node-{number:05}"


def numbered_node(number: int) -> Manifest:
    host = number // VMS_PER_HOST
    return node(node_name(number), NODE_CPU, "128Gi", host=f"host-{host}", zone=f"zone-{host % ZONES}")


def plain(cluster: Stage, size: Size) -> list[Manifest]:
    return [pod("plain")] * size.pods


def every_size(cluster: Stage, size: Size) -> list[Manifest]:
    draw = random.Random(size.seed)
    kibibytes = draw.sample(range(64 << 10, 1 << 20), size.pods)
    return [pod("sized", f"{draw.randint(50, 400)}m", f"{memory}Ki") for memory in kibibytes]


def services(cluster: Stage, pods: int, count: int, spec: Callable[[Manifest], Manifest]) -> list[Manifest]:
    """The interleaved pods of `count` ReplicaSets. `spec` is given the selector of a pod's siblings."""
    owners = []
    for number in range(min(count, pods)):
        name = f"service-{number}"
        template = pod(name, spec=spec({"matchLabels": {"app": name}}))
        owners.append(replica_set(name, len(range(number, pods, count)), template))
    in_turn = zip_longest(*map(replicas_of, cluster.create_many(owners)))
    return [each for each in chain.from_iterable(in_turn) if each]


def replica_sets(cluster: Stage, size: Size) -> list[Manifest]:
    return services(cluster, size.pods, SERVICES, lambda siblings: {})


def small_services(cluster: Stage, size: Size) -> list[Manifest]:
    backlog = services(cluster, size.pods, math.ceil(size.pods / 2), lambda siblings: {})
    cluster.create_many(
        manifest("v1", "Service", name, "default", spec={"clusterIP": "None", "selector": {"app": name}})
        for name in {each["metadata"]["labels"]["app"] for each in backlog}
    )
    return backlog


def spreading(cluster: Stage, size: Size) -> list[Manifest]:
    def constraints(siblings: Manifest) -> Manifest:
        rules = {ZONE_LABEL: "DoNotSchedule", HOSTNAME_LABEL: "ScheduleAnyway"}
        return {
            "topologySpreadConstraints": [
                {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": rule, "labelSelector": siblings}
                for key, rule in rules.items()
            ]
        }

    return services(cluster, size.pods, SERVICES, constraints)


def skewed_zones(nodes: list[Manifest], pods: list[Manifest]) -> str | None:
    zones = {each["metadata"]["labels"][ZONE_LABEL] for each in nodes}
    for service, counts in replicas_per_domain(nodes, pods, ZONE_LABEL).items():
        if max(counts.values()) - min(counts[zone] for zone in zones) > 1:
            return f"{service} is skewed between zones"
    return None


def anti_affinity(cluster: Stage, size: Size) -> list[Manifest]:
    def terms(siblings: Manifest) -> Manifest:
        zone = {"labelSelector": siblings, "topologyKey": ZONE_LABEL}
        apart = {
            "requiredDuringSchedulingIgnoredDuringExecution": [{**zone, "topologyKey": HOSTNAME_LABEL}],
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": zone}],
        }
        return {"affinity": {"podAntiAffinity": apart}}

    # On a small cluster there are more services, so that none needs more than half of the nodes.
    return services(cluster, size.pods, max(SERVICES, math.ceil(2 * size.pods / size.nodes)), terms)


def shared_nodes(nodes: list[Manifest], pods: list[Manifest]) -> str | None:
    counts = replicas_per_domain(nodes, pods, HOSTNAME_LABEL)
    return next((f"replicas of {name} share a node" for name in counts if max(counts[name].values()) > 1), None)


def occupy(cluster: Stage, nodes: Sequence[int], cpu: str) -> None:
    """One running pod for each entry of `nodes`."""
    at_once = {"terminationGracePeriodSeconds": 0}
    cluster.create_many(
        pod(f"running-{serial}", cpu, node=node_name(number), spec=at_once) for serial, number in enumerate(nodes)
    )


def preemption(cluster: Stage, size: Size) -> list[Manifest]:
    """Every node is full, and each pod must evict one."""
    slots = max(2, math.ceil(size.pods / size.nodes))
    cpu = f"{NODE_CPU * 1000 // slots}m"
    cluster.create(priority_class("urgent", 1000))
    occupy(cluster, [*range(size.nodes)] * slots, cpu)
    return [pod("urgent", cpu, spec={"priorityClassName": "urgent", "priority": 1000})] * size.pods


def volumes(cluster: Stage, size: Size) -> list[Manifest]:
    """Each pod has a claim of its own, bound to a CSI volume in one zone. Nodes limit their attachments."""
    zones = sorted({numbered_node(number)["metadata"]["labels"][ZONE_LABEL] for number in range(size.nodes)})
    for_nodes = (
        manifest("storage.k8s.io/v1", "CSINode", name, spec={"drivers": [driver]})
        for name in map(node_name, range(size.nodes))
        for driver in [{"name": CSI_DRIVER, "nodeID": name, "allocatable": {"count": 110}}]
    )
    names = [f"data-{number}" for number in range(size.pods)]
    pairs = (_bound_volume(name, zones[number % len(zones)]) for number, name in enumerate(names))
    cluster.create_many(chain(for_nodes, *pairs))
    concurrently(lambda name: cluster.patch_status("PersistentVolumeClaim", name, {"phase": "Bound"}), names)
    return [
        pod("stateful", spec={"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]})
        for name in names
    ]


def _bound_volume(name: str, zone: str) -> tuple[Manifest, Manifest]:
    in_zone = {"matchExpressions": [{"key": ZONE_LABEL, "operator": "In", "values": [zone]}]}
    volume = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": "1Gi"},
        "csi": {"driver": CSI_DRIVER, "volumeHandle": name},
        "claimRef": {"namespace": "default", "name": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [in_zone]}},
    }
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, "volumeName": name}
    completed = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    return (
        manifest("v1", "PersistentVolume", name, spec=volume),
        manifest("v1", "PersistentVolumeClaim", name, "default", metadata=completed, spec=claim),
    )


def gpus(cluster: Stage, size: Size) -> list[Manifest]:
    """Half of the nodes have eight GPUs. Pods ask for up to four until half are taken, among pods that ask for none."""
    with_gpus = [node_name(number) for number in range(0, size.nodes, 2)]
    status = {"capacity": {GPU: "8"}, "allocatable": {GPU: "8"}}
    concurrently(lambda name: cluster.patch_status("Node", name, status), with_gpus)
    draw = random.Random(size.seed)
    backlog, left = [], len(with_gpus) * 4
    for _ in range(size.pods):
        asked = min(draw.choice([0, 1, 1, 1, 2, 4]), left)
        left -= asked
        cpu = f"{asked * draw.randint(1, 3)}" if asked else "100m"
        backlog.append(pod("job", cpu, f"{asked * draw.choice([4, 8])}Gi" if asked else "128Mi", gpus=asked))
    return backlog


def churn(cluster: Stage, size: Size) -> list[Manifest]:
    occupy(cluster, range(size.nodes), "100m")
    return replica_sets(cluster, size)


def behind_unschedulable(cluster: Stage, size: Size) -> list[Manifest]:
    """As many pods as there are nodes, of 50 sizes that no node can hold, are ahead in the queue."""
    cluster.create_many(pod(f"hopeless-{number}", NODE_CPU + 1 + number % 50) for number in range(size.nodes))
    return plain(cluster, size)


def queued(backlog: list[Manifest]) -> list[Manifest]:
    """Name the pods in order, since a scheduler that starts on a backlog lists it by name."""
    return [merged(each, {"metadata": {"name": f"pod-{serial:06}"}}) for serial, each in enumerate(backlog)]


WORKLOADS = {
    "plain": Workload("Plain pods", plain),
    "sizes": Workload("Every pod a different size", every_size),
    "replicasets": Workload("40 ReplicaSets, interleaved", replica_sets),
    "spreading": Workload("Zone and hostname spreading", spreading, skewed_zones),
    "anti-affinity": Workload("Required and preferred anti-affinity", anti_affinity, shared_nodes),
    "preemption": Workload("Preemption", preemption),
    "volumes": Workload("Bound volumes", volumes),
    "gpus": Workload("GPUs", gpus),
    "churn": Workload("Steady churn", churn, churn=True),
    "small-services": Workload("Services of two replicas", small_services),
    "unschedulable": Workload("Behind unschedulable pods", behind_unschedulable),
}
