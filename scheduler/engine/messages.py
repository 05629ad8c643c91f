"""What goes into the engine, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from scheduler.framework import Notice, Request
from scheduler.objects.kinds import Kind
from scheduler.objects.metadata import Identified
from scheduler.objects.pod import Pod, Waiting


@dataclass(frozen=True, slots=True)
class Listed:
    """All the objects of a kind, from a consistent list. Whatever is not among them is gone."""

    kind: Kind[Any]
    objects: Sequence[Identified]


@dataclass(frozen=True, slots=True)
class Updated:
    """An object was added or changed."""

    kind: Kind[Any]
    object: Identified


@dataclass(frozen=True, slots=True)
class Deleted:
    kind: Kind[Any]
    object: Identified


@dataclass(frozen=True, slots=True)
class Replied:
    """The result of a `Call`. An exception, such as a `CallError`, is raised in the step that asked."""

    call_id: int
    result: Any


@dataclass(frozen=True, slots=True)
class Proposed:
    """The API server asks whether somebody's Binding may go ahead. It is answered with one `Verdict`."""

    id: int
    namespace: str
    name: str
    uid: str
    """Empty if the Binding names none."""
    node: str
    outdated: bool = False
    """It carries the epoch of an earlier leader."""
    enforced: bool = True
    """If not, it will be admitted whatever the verdict."""


Event = Listed | Updated | Deleted | Replied | Proposed


@dataclass(frozen=True, slots=True)
class ReadPod(Request):
    """A consistent read, within that many seconds. Gives the `Pod`, or None if there is none of that name."""

    namespace: str
    name: str
    seconds: float


@dataclass(frozen=True, slots=True)
class Call:
    """Carry out a request, and answer with `Replied`, exactly once."""

    id: int
    request: Request


@dataclass(frozen=True, slots=True)
class MarkWaiting:
    """Write `PodScheduled=False` and the nominated node, guarded by the pod's resource version.

    A later one for the same pod replaces it. A conflict needs no retry: the engine will see the newer pod, and ask
    again if it must. `pod.waiting` is None if the status is about to flip, which moves `lastTransitionTime`.
    """

    pod: Pod
    waiting: Waiting
    nominated_node: str


@dataclass(frozen=True, slots=True)
class Announce:
    """Write a Kubernetes Event."""

    pod: Pod
    notice: Notice
    action: str
    profile: str
    related: Pod | None = None


@dataclass(frozen=True, slots=True)
class Attempted:
    """An attempt ended. For metrics and logs."""

    pod: Pod
    profile: str
    result: Literal["scheduled", "unschedulable", "error"]
    detail: str
    """The node, or why there is none."""
    seconds: float
    attempts: int
    """So far, for this pod."""
    waited: float
    """Seconds since the pod's first attempt."""
    point_seconds: Mapping[str, float]
    """By extension point, in the order they ran. If the attempt failed, it did so in the last but for PostFilter."""
    victims: int | None = None
    """None unless preemption was considered."""


@dataclass(frozen=True, slots=True)
class Warn:
    """A plugin raised. Log it, with its traceback."""

    message: str
    error: Exception


Cause = Literal["resources", "ports", "anti-affinity", "nomination", "epoch"]


class Refusal(NamedTuple):
    cause: Cause
    message: str


@dataclass(frozen=True, slots=True)
class Verdict:
    """The answer to `Proposed`. With no refusal, the Binding may go ahead."""

    id: int
    refusal: Refusal | None


Instruction = Call | MarkWaiting | Announce | Attempted | Warn | Verdict


@dataclass(frozen=True, slots=True)
class Backlog:
    """The pods that are waiting, for metrics."""

    by_queue: Mapping[str, int]
    """active, backoff, unschedulable and gated."""
    by_cause: Mapping[str, int]
    """By the plugin that ruled out the most nodes in the pod's last attempt."""
    oldest_seconds: float
    """Gated pods aside."""
    oldest_group_seconds: float
    """The same, among the members of gangs."""
    arrivals: Mapping[tuple[str, str], int]
    """Running totals of the pods added to each queue, by queue and event."""
