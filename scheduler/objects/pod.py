"""A pod, as the scheduler keeps it."""

from collections.abc import Hashable

import msgspec

from scheduler.objects.affinity import NodeAffinity, NodeRules, SpreadConstraint, Term
from scheduler.objects.decoding import Labels, Value
from scheduler.objects.metadata import Owner
from scheduler.objects.pod_volumes import Volume
from scheduler.objects.resources import Requests
from scheduler.objects.taints import Toleration

ANY_ADDRESS = "0.0.0.0"


class HostPort(Value, frozen=True):
    protocol: str
    port: int
    address: str


class Waiting(Value, frozen=True):
    """The reason and message of a `PodScheduled=False` condition."""

    reason: str
    message: str


class Pod(msgspec.Struct, frozen=True, gc=False, kw_only=True):
    """Immutable. Replicas share every field but their names, so a pod costs a few hundred bytes."""

    uid: str
    name: str
    namespace: str
    resource_version: str
    created: float
    """In seconds since the epoch."""
    labels: Labels
    annotations: Labels
    """All of them while the pod is pending. Once it is bound, only those under `ballast/`."""
    owner: Owner | None
    """Its controller."""
    terminating: bool

    scheduler_name: str
    node_name: str
    """Empty while pending. In the ledger, a pod that only holds room has the node of its hold."""
    priority: int
    may_preempt: bool
    grace_seconds: int
    gates: tuple[str, ...]
    requests: Requests
    node_selector: Labels
    node_affinity: NodeAffinity
    terms: tuple[Term, ...]
    spread_constraints: tuple[SpreadConstraint, ...]
    tolerations: tuple[Toleration, ...]
    host_ports: tuple[HostPort, ...]
    volumes: tuple[Volume, ...]
    images: tuple[str, ...]
    """One per container, init containers included."""
    problem: str
    """Why Ballast cannot honour this pod's rules, if it cannot."""

    phase: str
    ready: bool
    started: float | None
    nominated_node: str
    waiting: Waiting | None
    preempted: bool
    """It is on its way out, as some scheduler's victim."""

    reserved: tuple[Hashable, ...] = ()
    """What Reserve plugins set aside for it. This lasts as long as its hold."""

    @property
    def full_name(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def finished(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    def makes_way_for(self, priority: int) -> bool:
        """Whether a preemptor of that priority can count on this pod's room, with no more evictions."""
        return self.preempted or (self.terminating and self.priority < priority)

    @property
    def node_rules(self) -> NodeRules:
        return NodeRules(self.node_selector, self.node_affinity.required)
