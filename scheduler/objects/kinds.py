"""The kinds of object that can be watched: where each lives, and how it is decoded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar
from urllib.parse import quote

import msgspec

from scheduler.objects.decoding import decoder
from scheduler.objects.metadata import Identified
from scheduler.objects.node import Node, WireNode, build_node
from scheduler.objects.pod import Pod
from scheduler.objects.pod_wire import WirePod, build_pod
from scheduler.objects.workloads import Controller, DisruptionBudget, Namespace, ReplicationController, Service

T_co = TypeVar("T_co", bound=Identified, covariant=True)


@dataclass(frozen=True, eq=False)
class Kind(Generic[T_co]):
    name: str
    api_version: str
    plural: str
    wire: type
    """The struct that names the fields to decode."""
    build: Callable[[Any], T_co] | None = None
    """Turns that struct into the kept object, where the two differ."""
    namespaced: bool = True
    optional: bool = False
    """A cluster may lack it, as with a custom resource. It then has no such objects."""

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def decode_wire(self) -> Callable[[bytes | msgspec.Raw], Any]:
        return decoder(self.wire)

    def decode(self, text: bytes | msgspec.Raw) -> T_co:
        """From one object's JSON. Raises ValueError, which msgspec's errors are too."""
        wire: T_co = self.decode_wire(text)
        return self.build(wire) if self.build else wire

    def convert(self, manifest: Mapping[str, Any]) -> T_co:
        return self.decode(msgspec.json.encode(manifest))

    def path(self, namespace: str = "", name: str = "") -> str:
        """The URL path of the collection, or of one object."""
        root = "/apis" if "/" in self.api_version else "/api"
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        item = f"/{quote(name, safe='')}" if name else ""
        return f"{root}/{self.api_version}{scope}/{self.plural}{item}"


POD: Kind[Pod] = Kind("Pod", "v1", "pods", WirePod, build_pod)
NODE: Kind[Node] = Kind("Node", "v1", "nodes", WireNode, build_node, namespaced=False)
NAMESPACE: Kind[Namespace] = Kind("Namespace", "v1", "namespaces", Namespace, namespaced=False)
SERVICE: Kind[Service] = Kind("Service", "v1", "services", Service)
REPLICA_SET: Kind[Controller] = Kind("ReplicaSet", "apps/v1", "replicasets", Controller)
STATEFUL_SET: Kind[Controller] = Kind("StatefulSet", "apps/v1", "statefulsets", Controller)
REPLICATION_CONTROLLER: Kind[ReplicationController] = Kind(
    "ReplicationController", "v1", "replicationcontrollers", ReplicationController
)
DISRUPTION_BUDGET: Kind[DisruptionBudget] = Kind(
    "PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", DisruptionBudget
)
