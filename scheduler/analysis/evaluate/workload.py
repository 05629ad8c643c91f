"""What is replayed: a cluster, and the pods that come to it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scheduler.analysis.snapshot import Snapshot
from scheduler.objects.pod import Pod


class Use(NamedTuple):
    """What a pod really uses, as multiples of its requests."""

    cpu: float
    memory: float
    swing: float = 0.0
    """Its CPU use rises and falls by this share of the mean."""
    phase: float = 0.0


class Arrival(NamedTuple):
    pod: Pod
    at: float = 0.0
    lasts: float = math.inf
    """Seconds, from when it is placed."""
    use: Use | None = None


@dataclass(frozen=True)
class Workload:
    cluster: Snapshot
    """With no pods."""
    arrivals: Sequence[Arrival]
    """In order of time. Each is decided before the next is seen."""
    residents: Sequence[Pod] = ()
    """Pods that are on their nodes from the start, and are not counted as placed."""
    warm_up: float = 1.0
    """Figures are averaged from when this share of the pods has arrived. At 1 they are those at the end."""


class Scenario(NamedTuple):
    name: str
    about: str
    build: Callable[[int], Workload]
    """From a seed."""
    notes: Sequence[str] = ()
    measures_load: bool = False
