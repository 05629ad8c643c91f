"""What the queue keeps about a pod, and about a group of pods that wait for the same thing."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scheduler.engine.tasks import Task
from scheduler.framework import Change, Group, Profile, Trigger
from scheduler.objects.pod import Pod, Waiting


class Membership(NamedTuple):
    plugin: Group[Any]
    key: Hashable


@dataclass(eq=False, slots=True)
class Entry:
    pod: Pod
    profile: Profile
    queued_at: float
    group: Membership | None = None
    first_attempt_at: float | None = None
    attempts: int = 0
    failures: int = 0
    errors: int = 0
    """In a row. They back off on a count of their own."""
    backoff_ends: float = 0.0
    cause: str = ""
    """The plugin most to blame for the last failure."""
    task: Task | None = None
    """Its attempt, while one is under way."""
    parked: "Parked | None" = None
    status: tuple[Waiting, str] | None = None
    """The condition and the nominated node that the pod should show."""
    status_sent: Hashable = None
    announced: tuple[str, float] = ("", 0.0)
    """The last FailedScheduling message, and when."""


@dataclass(frozen=True, slots=True)
class Blocked:
    """Why a pod cannot be placed, and what could change that."""

    waiting: Waiting
    cause: str
    triggers: Mapping[Trigger, list[Callable[[Change], bool]]]
    """A change wakes the pod if any of its trigger's tests says so."""
    gated: bool = False
    shows_hold: bool = True
    """Whether a soft hold appears as the pod's nominated node."""
    retry_in: float | None = None
    shape: Hashable = None
    """Of the pod that was tried. Another of this shape need not be."""


@dataclass(eq=False, slots=True)
class Parked:
    """Pods of one shape that fit nowhere.

    A change wakes only the first, as a scout. If that one fails again the rest sleep on, and if not, the next follows.
    """

    key: Hashable
    blocked: Blocked
    members: dict[Entry, None] = field(default_factory=dict)
    scout: Entry | None = None
