"""NodeResourcesFit: a node needs room for the pod's requests, and is scored on how full it would be."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from plugins.node_resources.arguments import CPU_AND_MEMORY, FitArgs, ShapePoint
from scheduler.framework import (
    MAX_SCORE,
    Amounts,
    Filter,
    Mask,
    Objections,
    Reason,
    Rows,
    Scope,
    Score,
    Scores,
    View,
    Wake,
)
from scheduler.objects.decoding import FrozenMap
from scheduler.objects.pod import Pod
from scheduler.objects.resources import PODS, WITH_PLACEHOLDERS, is_extended, is_scalar

Wanted = FrozenMap[str, int]

_TOO_MANY_PODS = Reason("Too many pods", eviction_may_help=True, resource=PODS)


class NodeResourcesFit(Filter[Wanted], Score[Wanted]):
    Args = FitArgs
    args: FitArgs
    filter_scope = score_scope = Scope.ROW
    wakes = frozenset({Wake.POD_LEFT, Wake.NODE_ALLOCATABLE})

    def __init__(self, args: FitArgs | None = None) -> None:
        super().__init__(args)
        strategy = self.args.scoring_strategy
        self._weights = {each.name: each.weight or 1 for each in strategy.resources or CPU_AND_MEMORY}
        ratio = strategy.requested_to_capacity_ratio
        self._curve = _curve(ratio.shape) if ratio and strategy.type == "RequestedToCapacityRatio" else None

    def filter_shape(self, pod: Pod) -> Wanted:
        wanted = pod.requests.amounts
        if self.args.ignored_resources or self.args.ignored_resource_groups:
            return FrozenMap({name: amount for name, amount in wanted.items() if not self._ignores(name)})
        return wanted

    def _ignores(self, resource: str) -> bool:
        listed = resource in self.args.ignored_resources or resource.split("/")[0] in self.args.ignored_resource_groups
        return listed and is_extended(resource)

    def filter(self, shape: Wanted, view: View, rows: Rows) -> Objections:
        allocatable, requested = view.nodes.allocatable, view.nodes.requested
        yield _TOO_MANY_PODS, requested[PODS][rows] >= allocatable[PODS][rows]
        for resource, amount in shape.items():
            spare = allocatable[resource][rows] - amount
            in_use, too_small = _shortages(resource)
            yield in_use, requested[resource][rows] > spare
            yield too_small, spare < 0

    def pre_score(self, pod: Pod, view: View) -> Wanted:
        return pod.requests.scored

    def score(self, shape: Wanted, view: View, rows: Rows) -> Scores:
        total = np.zeros(len(rows))
        total_weight = np.zeros(len(rows))
        for resource, weight in self._weights.items():
            amount = shape.get(resource, 0)
            if not amount and is_scalar(resource):
                continue
            capacity = view.nodes.allocatable[resource][rows]
            used = view.nodes.requested[WITH_PLACEHOLDERS.get(resource, resource)][rows] + amount
            scores, counted = self._resource_scores(np.minimum(used, capacity), capacity)
            total += weight * scores
            total_weight += weight * counted
        mean = total / np.maximum(total_weight, 1.0)
        return np.floor(mean if self._curve is None else mean + 0.5)

    def _resource_scores(self, used: Amounts, capacity: Amounts) -> tuple[Scores, Mask]:
        """With the rows on which the resource counts. The others score 0."""
        least = self.args.scoring_strategy.type == "LeastAllocated"
        # Many times faster than dividing integers, and the same up to 64 TiB.
        percent = np.floor((capacity - used if least else used) * float(MAX_SCORE) / np.maximum(capacity, 1))
        if self._curve is None:
            return percent, capacity > 0
        scores = self._curve[percent.astype(np.intp)] * (capacity > 0)
        return scores, scores > 0


@lru_cache(256)
def _shortages(resource: str) -> tuple[Reason, Reason]:
    """For a node whose room is in use, and for one that is too small even when empty."""
    text = f"Insufficient {resource}"
    return Reason(text, eviction_may_help=True, resource=resource), Reason(text, resource=resource)


def _curve(shape: tuple[ShapePoint, ...]) -> Scores:
    """The score for each whole percentage of use. Between points it rounds toward the left one, as upstream does."""
    percents = np.arange(MAX_SCORE + 1)
    curve = np.full(len(percents), 10 * shape[0].score)
    for left, right in pairwise(shape):
        along = np.minimum(percents, right.utilization) - left.utilization
        rise = np.trunc(10 * (right.score - left.score) * along / (right.utilization - left.utilization))
        curve = np.where(along > 0, 10 * left.score + rise, curve)
    return curve.astype(np.float64)
