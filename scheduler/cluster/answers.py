"""Answers per node, kept between cycles and redone only for the rows that changed."""

from collections.abc import Callable, Hashable
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.cluster.array_cache import ArrayCache, Kept
from scheduler.cluster.arrays import Rows
from scheduler.cluster.nodes import NodeTable

_MAX_SEEN = 4096


class Scope(Enum):
    """What an answer about a node depends on, besides the pod's shape."""

    NODE = "the Node object alone: its labels, taints and allocatable"
    ROW = "the Node and the pods on it"
    CLUSTER = "anything, so it is never cached"


class Answers:
    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self._cache: ArrayCache[Hashable] = ArrayCache()
        self._seen: set[int] = set()

    def get(self, key: Hashable, scope: Scope, compute: Callable[[Rows], NDArray[Any]]) -> NDArray[Any]:
        nodes = self._nodes
        journal = nodes.node_changes if scope is Scope.NODE else nodes.row_changes
        kept = self._cache.get(key)
        if kept is not None and kept.position == journal.position:
            return kept.array
        rows = None if kept is None else journal.since(kept.position, at_most=max(64, len(nodes) // 4))
        if kept is None or rows is None:
            fresh = compute(nodes.rows)
            array = np.zeros(len(nodes), dtype=fresh.dtype)
            array[nodes.rows] = fresh
            if scope is not Scope.CLUSTER and (kept is not None or self._came_before(key)):
                self._cache.put(key, Kept(array, journal.position))
            return array
        if np.count_nonzero(live := nodes.live[rows]) < len(rows):
            kept.array[rows] = 0
            rows = rows[live]
        if len(rows):
            kept.array[rows] = compute(rows)
        kept.position = journal.position
        return kept.array

    def _came_before(self, key: Hashable) -> bool:
        """Pods that are all different would push out the answers worth keeping."""
        if (digest := hash(key)) in self._seen:
            return True
        if len(self._seen) == _MAX_SEEN:
            self._seen.clear()
        self._seen.add(digest)
        return False
