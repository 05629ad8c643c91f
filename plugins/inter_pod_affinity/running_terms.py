"""The terms of the pods in the ledger, indexed by the pods that they are about.

No limit applies to a pod that somebody else has bound, and its terms bear on every later pod. So a term that few pods
have, or whose topology key no node has, must cost next to nothing.
"""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from scheduler.framework import Having, Identity, QueryIndex, Rows, Scores, Tracker, View
from scheduler.objects.affinity import Term
from scheduler.objects.kinds import NODE, Kind
from scheduler.objects.node import Node
from scheduler.objects.pod import Pod

_FEW_ROWS = 16


class Carried(NamedTuple):
    term: Term
    repeat: int
    """A pod may give one preference twice, and it then counts twice."""


def _carried(pod: Pod) -> tuple[Carried, ...]:
    return _numbered(pod.terms) if pod.terms else ()


@lru_cache(256)
def _numbered(terms: tuple[Term, ...]) -> tuple[Carried, ...]:
    return tuple(Carried(term, repeat) for term, copies in Counter(terms).items() for repeat in range(copies))


class RunningTerms(Tracker):
    watches = (NODE,)

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._carriers: dict[Carried, Counter[int]] = {}
        """How many pods have the term, by row."""
        self._index: QueryIndex[Carried] = QueryIndex(view.namespace_labels)
        self._node_keys = Counter(key for node in view.objects(NODE) for key in node.labels)
        self.select_namespaces = 0
        """How many required anti-affinity terms choose their namespaces by label."""

    def object_changed(self, kind: Kind[Any], old: Node | None, new: Node | None) -> None:
        self._node_keys.update(new.labels.keys() if new else ())
        for key in old.labels if old else ():
            self._node_keys[key] -= 1
            if not self._node_keys[key]:
                del self._node_keys[key]

    def update(self, pod: Pod, row: int, delta: int) -> None:
        for carried in _carried(pod):
            term, selector = carried.term, carried.term.pods.namespace_selector
            if term.anti and term.weight is None and selector is not None and selector.requirements:
                self.select_namespaces += delta
            if (by_row := self._carriers.get(carried)) is None:
                by_row = self._carriers[carried] = Counter()
                self._index.add(carried, term.pods)
            by_row[row] += delta
            if not by_row[row]:
                del by_row[row]
            if not by_row:
                del self._carriers[carried]
                self._index.discard(carried)

    def about(self, pod: Identity) -> list[Carried]:
        """The terms that the pod matches, and that can bear on some node."""
        return [each for each in self._index.matching(pod) if each.term.topology_key in self._node_keys]

    def in_domains(self, weighted: Iterable[tuple[Carried, int]], rows: Rows) -> Scores:
        """For each of the rows, a term's weight for every pod that has the term in that row's domain."""
        nodes = self.view.nodes
        by_key: dict[str, Scores] = {}
        for carried, weight in weighted:
            if (per_row := by_key.get(carried.term.topology_key)) is None:
                per_row = by_key[carried.term.topology_key] = np.zeros(len(nodes))
            if len(by_row := self._carriers[carried]) > _FEW_ROWS:
                per_row += weight * self.view.count(Having(_carried, carried))
            else:
                for row, pods in by_row.items():
                    per_row[row] += weight * pods
        totals = [nodes.label(key).in_domain(per_row, rows) for key, per_row in by_key.items()]
        return sum(totals[1:], totals[0]) if totals else np.zeros(len(rows))
