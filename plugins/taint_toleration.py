"""Taints keep pods off a node, or make it less liked, unless the pod tolerates them."""

import numpy as np

from scheduler.framework import (
    MAX_SCORE,
    Filter,
    Objections,
    Reason,
    Rows,
    Scope,
    Score,
    Scores,
    Tier,
    View,
    Wake,
    share_of_highest,
)
from scheduler.objects.node import Node
from scheduler.objects.pod import Pod
from scheduler.objects.taints import Taint, Toleration

Tolerations = tuple[Toleration, ...]

# A taint's key and value are not named, as the pod's owner may have no right to read nodes.
_TAINTED = Reason("node(s) had untolerated taint(s)")


def _soft_taints(node: Node) -> tuple[Taint, ...] | None:
    return tuple(taint for taint in node.taints if taint.effect == "PreferNoSchedule") or None


class TaintToleration(Filter[Tolerations], Score[Tolerations]):
    filter_scope = score_scope = Scope.NODE
    wakes = frozenset({Wake.NODE_TAINTS})
    tier = Tier.PREFERENCES
    default_weight = 3

    def filter_shape(self, pod: Pod) -> Tolerations:
        return pod.tolerations

    def filter(self, shape: Tolerations, view: View, rows: Rows) -> Objections:
        yield _TAINTED, ~view.nodes.tolerated(shape, rows)

    def pre_score(self, pod: Pod, view: View) -> Tolerations | None:
        return pod.tolerations if len(view.nodes.column(_soft_taints).values) > 1 else None

    def score(self, shape: Tolerations, view: View, rows: Rows) -> Scores:
        def untolerated(taints: tuple[Taint, ...] | None) -> int:
            return sum(not taint.tolerated_by(shape) for taint in taints or ())

        return view.nodes.column(_soft_taints).map(untolerated, rows, np.float64)

    def normalize(self, raw: Scores) -> Scores:
        return MAX_SCORE - share_of_highest(raw)
