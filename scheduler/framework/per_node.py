"""Plugins as plain functions of one node. They are never cached and wake on everything: slower, and always right."""

from abc import abstractmethod
from collections.abc import Collection

import numpy as np

from scheduler.cluster.arrays import Rows, Scores
from scheduler.cluster.view import View
from scheduler.framework.plugin import Filter, Score
from scheduler.framework.results import Objections, Reason
from scheduler.objects.node import Node
from scheduler.objects.pod import Pod


class NodeFilter(Filter[Pod]):
    @abstractmethod
    def check(self, pod: Pod, node: Node, neighbours: Collection[Pod]) -> Reason | None:
        """Why the pod cannot join those pods on that node, or None if it can."""

    def filter(self, shape: Pod, view: View, rows: Rows) -> Objections:
        places: dict[Reason, list[int]] = {}
        for place, row in enumerate(rows.tolist()):
            if (reason := self.check(shape, view.nodes[row], view.pods_on(row))) is not None:
                places.setdefault(reason, []).append(place)
        for reason, rejected in places.items():
            mask = np.zeros(len(rows), dtype=np.bool_)
            mask[rejected] = True
            yield reason, mask


class NodeScore(Score[Pod]):
    @abstractmethod
    def rate(self, pod: Pod, node: Node, neighbours: Collection[Pod]) -> float:
        """From 0 to 100, where higher is better."""

    def score(self, shape: Pod, view: View, rows: Rows) -> Scores:
        return np.array([self.rate(shape, view.nodes[row], view.pods_on(row)) for row in rows.tolist()], np.float64)
