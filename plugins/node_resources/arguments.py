"""The arguments of the two resource plugins."""

from itertools import pairwise
from typing import Annotated, Literal

from msgspec import Meta

from scheduler.framework import Arguments
from scheduler.objects.resources import CPU, MEMORY


class ResourceWeight(Arguments, frozen=True):
    name: str
    weight: Annotated[int, Meta(ge=0, le=100)] = 1
    """0 stands for 1, as in kube-scheduler."""


CPU_AND_MEMORY = (ResourceWeight(name=CPU), ResourceWeight(name=MEMORY))


class ShapePoint(Arguments, frozen=True):
    utilization: Annotated[int, Meta(ge=0, le=100)] = 0
    score: Annotated[int, Meta(ge=0, le=10)] = 0


class RatioShape(Arguments, frozen=True):
    shape: Annotated[tuple[ShapePoint, ...], Meta(min_length=1)]

    def __post_init__(self) -> None:
        if any(left.utilization >= right.utilization for left, right in pairwise(self.shape)):
            raise ValueError("shape must be in order of rising utilization")


class ScoringStrategy(Arguments, frozen=True):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    resources: tuple[ResourceWeight, ...] = ()
    requested_to_capacity_ratio: RatioShape | None = None

    def __post_init__(self) -> None:
        if self.type == "RequestedToCapacityRatio" and self.requested_to_capacity_ratio is None:
            raise ValueError("requestedToCapacityRatio is needed with this type")


class FitArgs(Arguments, frozen=True):
    ignored_resources: frozenset[str] = frozenset()
    ignored_resource_groups: frozenset[str] = frozenset()
    scoring_strategy: ScoringStrategy = ScoringStrategy()

    def __post_init__(self) -> None:
        if any("/" in group for group in self.ignored_resource_groups):
            raise ValueError("a name in ignoredResourceGroups cannot contain '/'")


class BalanceArgs(Arguments, frozen=True):
    resources: tuple[ResourceWeight, ...] = ()
    """If empty: CPU, memory and each extended resource that the pod asks for."""
