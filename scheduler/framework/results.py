"""What plugins answer with."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

from scheduler.cluster.arrays import Mask
from scheduler.framework.requests import Ref
from scheduler.objects.kinds import Kind
from scheduler.objects.pod import Pod

UNSCHEDULABLE = "Unschedulable"
"""The condition reason that makes autoscalers add nodes."""


class Reason(NamedTuple):
    """Why a node will not do."""

    text: str
    """Reads on from a number of nodes: "3 node(s) were unschedulable", "2 Insufficient cpu"."""
    eviction_may_help: bool = False
    resource: str = ""
    """The resource that is short, if that is the reason."""


Objections = Iterable[tuple[Reason, Mask]]
"""Each reason, with a mask that is True for those of the given rows that it rules out."""


class Notice(NamedTuple):
    """A Kubernetes Event about a pod."""

    reason: str
    note: str
    warning: bool = False


@dataclass(frozen=True, slots=True)
class Opinion:
    """A reviewer's answer, by node name."""

    rejected: Mapping[str, Reason] = field(default_factory=dict)
    scores: Mapping[str, float] = field(default_factory=dict)
    """Added, as they are, to the weighted scores of the first tier."""


class Tier(IntEnum):
    """A later tier only breaks the ties of an earlier one."""

    PREFERENCES = 10
    """What the pod itself asks for."""
    SPREADING = 20
    NEIGHBOURS = 25
    """What running pods would like of the newcomer. Below spreading, or one client could draw every replica to it."""
    STRANDING = 30
    DEFAULT_SPREADING = 40
    """Below stranding, or it would put each GPU replica on a node of its own."""
    RESOURCES = 50


class Wake(Enum):
    """A kind of change that could let a rejected pod fit."""

    NODE_ADDED = auto()
    NODE_REMOVED = auto()
    NODE_LABELS = auto()
    NODE_TAINTS = auto()
    """Or its being cordoned."""
    NODE_ALLOCATABLE = auto()
    NODE_OTHER = auto()
    """Its annotations or images."""
    POD_ARRIVED = auto()
    """A pod joined the ledger, or its hold became firm."""
    POD_LEFT = auto()
    """A pod left the ledger, or its requests changed."""
    POD_RELABELLED = auto()
    """A pod in the ledger changed its labels or terms, or began to terminate."""
    POD_READINESS = auto()
    NAMESPACE_LABELS = auto()

    __hash__ = object.__hash__  # Enum's own is a Python function, and these are hashed for every event.


ANY_CHANGE = frozenset(Wake)
Trigger = Wake | Kind[Any] | Ref
"""A kind stands for any change to one of its objects, and a `Ref` for any change to that object."""


class Change(NamedTuple):
    """An object before and after. For a pod, these are its entries in the ledger."""

    kind: Kind[Any]
    old: Any
    new: Any


@dataclass(frozen=True, slots=True)
class Remedy:
    """What a post-filter makes of a pod that fits nowhere."""

    node: str = ""
    """The node to hold room on. With none, the pod loses any nomination that it had."""
    victims: tuple[Pod, ...] = ()
    """Pods for the engine to preempt, once the room is held."""
    note: str = ""
    """Added to the pod's message."""
    wakes: frozenset[Trigger] | None = None
    """What could change this answer, if that is less than the plugin's `wakes` and `watches`."""
    retry_in: float | None = None
    """With a node, the seconds after which to try again even so."""
