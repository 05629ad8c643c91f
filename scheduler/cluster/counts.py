"""Pods per row, for each set of pods that was asked about lately. Counted once, then kept as pods come and go."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from scheduler.cluster.array_cache import ArrayCache, Kept
from scheduler.cluster.arrays import Counts
from scheduler.cluster.nodes import NodeTable
from scheduler.cluster.queries import NamespaceLabels, PodIndex, QueryIndex
from scheduler.cluster.traits import Trait, TraitIndex
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import PodQuery


class Having(NamedTuple):
    """The pods for which `trait(pod)` gives this value."""

    trait: Trait[Pod]
    value: Hashable


PodSet = PodQuery | Having


class KeptCounts:
    def __init__(self, nodes: NodeTable, pods: Mapping[str, Pod], namespace_labels: NamespaceLabels) -> None:
        self._nodes = nodes
        self._pods = pods
        self._pod_index = PodIndex(pods, namespace_labels)
        self._queries: QueryIndex[PodSet] = QueryIndex(namespace_labels)
        self._traits: dict[Trait[Pod], TraitIndex[Pod]] = {}
        self._counts: ArrayCache[PodSet] = ArrayCache(self._queries.discard)
        self._size = 0

    def members(self, pods: PodSet) -> Iterable[Pod]:
        return self._having(pods) if isinstance(pods, Having) else self._pod_index.matching(pods)

    def per_row(self, pods: PodSet) -> Counts:
        self._drop_if_grown()
        kept = self._counts.get(pods)
        if kept is None:
            rows = np.array([self._nodes.row_of(pod.node_name) for pod in self.members(pods)], dtype=np.intp)
            kept = Kept(np.bincount(rows, minlength=self._size).astype(np.int32))
            self._counts.put(pods, kept)
            if isinstance(pods, PodQuery):
                self._queries.add(pods, pods)
        return kept.array

    def update(self, pod: Pod, row: int, delta: int) -> None:
        self._drop_if_grown()
        self._pod_index.update(pod, row, delta)
        changed = list(self._queries.matching(pod))
        for trait, index in list(self._traits.items()):
            try:
                changed += [Having(trait, value) for value in index.update(pod.uid, pod, delta)]
            except Exception:
                # A plugin's function broke. It will again when rebuilt, in an attempt that can fail.
                del self._traits[trait]
                self.forget()
        for pods in changed:
            if (kept := self._counts.entries.get(pods)) is not None:
                kept.array[row] += delta

    def forget(self) -> None:
        for pods in list(self._counts.entries):
            self._counts.drop(pods)

    def forget_namespace_selectors(self) -> None:
        for pods in list(self._counts.entries):
            if isinstance(pods, PodQuery) and any(query.namespace_selector for query in (pods, *pods.also)):
                self._counts.drop(pods)

    def _drop_if_grown(self) -> None:
        if self._size != len(self._nodes):
            self._size = len(self._nodes)
            self.forget()

    def _having(self, pods: Having) -> Collection[Pod]:
        index = self._traits.get(pods.trait)
        if index is None:
            index = TraitIndex(pods.trait)
            for pod in self._pods.values():
                index.update(pod.uid, pod, 1)
            self._traits[pods.trait] = index
        return index.having(pods.value)
