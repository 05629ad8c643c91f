"""NodeResourcesBalancedAllocation: prefers the node whose resources would be the most evenly used."""

import numpy as np

from plugins.node_resources.arguments import BalanceArgs
from scheduler.framework import MAX_SCORE, Rows, Scope, Score, Scores, View
from scheduler.framework.accelerators import is_plentiful
from scheduler.objects.pod import Pod
from scheduler.objects.resources import CPU, MEMORY, is_extended, is_scalar

Wanted = tuple[tuple[str, int], ...]


class NodeResourcesBalancedAllocation(Score[Wanted]):
    Args = BalanceArgs
    args: BalanceArgs
    score_scope = Scope.ROW

    def pre_score(self, pod: Pod, view: View) -> Wanted | None:
        amounts = pod.requests.amounts
        # One of a thousand tokens is a share that never grows, and evening CPU and memory out with it means nothing.
        scarce = (name for name in amounts if is_extended(name) and not is_plentiful(name, amounts[name], view))
        names = [each.name for each in self.args.resources] or [CPU, MEMORY, *scarce]
        wanted = tuple([(name, amounts.get(name, 0)) for name in names if name in amounts or not is_scalar(name)])
        # A pod that asks for nothing changes no node's balance, and all such pods would herd on the best balanced one.
        return wanted if any(name in amounts for name in names) else None

    def score(self, shape: Wanted, view: View, rows: Rows) -> Scores:
        # Axes: resource, row. A resource that a node lacks is left out for that node.
        capacity = np.array([view.nodes.allocatable[name][rows] for name, _ in shape], dtype=np.float64)
        used = np.array([view.nodes.requested[name][rows] + amount for name, amount in shape], dtype=np.float64)
        present = capacity > 0
        share = np.minimum(used, capacity) / np.maximum(capacity, 1.0)
        # For two resources the deviation is half their difference. Rounding shows, so keep upstream's arithmetic.
        if len(shape) == 2:
            deviation = np.abs(share[0] - share[1]) / 2 * (present[0] & present[1])
        else:
            count = np.maximum(present.sum(axis=0), 1)
            deviation = np.sqrt((((share - share.sum(axis=0) / count) * present) ** 2).sum(axis=0) / count)
        scores: Scores = np.floor((1 - deviation) * MAX_SCORE)
        return scores
