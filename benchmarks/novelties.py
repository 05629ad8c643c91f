"""A node and its workloads, with names, labels, selectors and sizes that no other round has."""

from scheduler.objects.affinity import PREFERRED, REQUIRED
from scheduler.sandbox.client import Client
from scheduler.sandbox.manifests import (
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


def priority_classes() -> list[Manifest]:
    return [priority_class("urgent", 1000)]


class Novelties:
    def __init__(self, number: int) -> None:
        self._number = number
        self._name = f"round-{number}"
        self._key = f"example.com/{self._name}"
        self._labels = {"app": self._name, self._key: "member"}

    def create(self, cluster: Client) -> list[Manifest]:
        """Returns what was created."""
        name, labels = self._name, self._labels
        owner = cluster.create(replica_set(name, 3, self._replica()))
        others = [
            self._node(),
            manifest("v1", "Service", name, "default", spec={"selector": labels, "clusterIP": "None"}),
            manifest("policy/v1", "PodDisruptionBudget", name, "default", spec={"selector": {"matchLabels": labels}}),
            self._device_user("victim", node=name),
            self._device_user("preemptor", spec={"priorityClassName": "urgent"}),
            *replicas_of(owner),
            pod(f"{name}-hopeless", cpu=1000 + self._number, spec={"nodeSelector": {self._key: "absent"}}),
            pod(f"{name}-foreign", f"{1 + self._number % 500}m", scheduler="another", labels={self._key: "foreign"}),
        ]
        for each in others:
            cluster.create(each)
        cluster.bind(f"{name}-foreign", name)
        return [owner, *others]

    def _node(self) -> Manifest:
        name = self._name
        return node(
            name,
            memory=2**35 + self._number,
            gpus=4,
            resources={self._key: 1},
            host=f"host-{self._number // 3}",
            zone=f"zone-{self._number // 10}",
            labels={self._key: "home"},
            taints=[{"key": self._key, "effect": "PreferNoSchedule"}],
            status={"images": [{"names": [f"example.com/{name}:1"], "sizeBytes": 2**28}]},
        )

    def _replica(self) -> Manifest:
        siblings = {"labelSelector": {"matchLabels": self._labels}}
        at_home = {"matchExpressions": [{"key": self._key, "operator": "Exists"}]}
        rules = {
            "affinity": {
                "nodeAffinity": {PREFERRED: [{"weight": 1, "preference": at_home}]},
                "podAntiAffinity": {REQUIRED: [{**siblings, "topologyKey": HOSTNAME_LABEL}]},
                "podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": {**siblings, "topologyKey": self._key}}]},
            },
            "topologySpreadConstraints": [
                {**siblings, "topologyKey": ZONE_LABEL, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            ],
            "tolerations": [{"key": self._key, "operator": "Exists"}],
        }
        port = {"containerPort": 80, "hostPort": 1024 + self._number % 60_000}
        container = {"image": f"example.com/{self._name}:1", "ports": [port]}
        size = (f"{100 + self._number % 400}m", 2**27 + self._number)
        return pod(self._name, *size, gpus=self._number % 2, labels=self._labels, container=container, spec=rules)

    def _device_user(self, role: str, node: str | None = None, spec: Manifest | None = None) -> Manifest:
        """It wants the one device of this round's node."""
        user = pod(f"{self._name}-{role}", resources={self._key: 1}, node=node, spec=spec or {})
        return merged(user, {"spec": {"terminationGracePeriodSeconds": 0}})
