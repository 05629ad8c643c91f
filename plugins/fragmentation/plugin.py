"""Fragmentation: prefers the node where the pod strands the fewest accelerators.

The measure follows Weng et al., "Beware of Fragmentation", USENIX ATC 2023.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from plugins.fragmentation.demand import Demand, Mix
from plugins.fragmentation.loss import loss
from scheduler.framework import Rows, Scope, Score, Scores, Tier, View, lowest_to_highest
from scheduler.objects.decoding import FrozenMap
from scheduler.objects.pod import Pod
from scheduler.objects.resources import is_extended

# Coarse enough that rounding noise is a tie, for the next tier to break.
_DECIMALS = 9


class Taking(NamedTuple):
    amounts: FrozenMap[str, int]
    demands: tuple[Demand, ...]


class Fragmentation(Score[Taking]):
    score_scope = Scope.ROW
    tier = Tier.STRANDING
    default_weight = 2

    def pre_score(self, pod: Pod, view: View) -> Taking | None:
        if not any(map(is_extended, view.nodes.allocatable.names())):
            return None
        demands = view.tracker(Mix).demands(pod)
        return Taking(pod.requests.amounts, demands) if demands else None

    def score(self, shape: Taking, view: View, rows: Rows) -> Scores:
        """The loss that the pod would add."""
        added = np.zeros(len(rows))
        for demand in shape.demands:
            idle = view.nodes.shortfall(demand.resource, 0, rows) < 0
            if idle.any():
                now = view.cached(demand, Scope.ROW, partial(loss, demand, {}, view))
                added[idle] += loss(demand, shape.amounts, view, rows[idle]) - now[rows[idle]]
        return added.round(_DECIMALS)

    def normalize(self, raw: Scores) -> Scores:
        return lowest_to_highest(-raw)
