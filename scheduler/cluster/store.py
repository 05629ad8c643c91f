"""The objects of one kind, other than pods."""

from collections.abc import Collection, Hashable, Iterator
from typing import Any, Generic, TypeVar

from scheduler.cluster.queries import Identity, NamespaceLabels, QueryIndex
from scheduler.cluster.traits import Trait, TraitIndex
from scheduler.objects.metadata import Identified
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import PodQuery

T = TypeVar("T", bound=Identified)

Key = tuple[str, str]
"""Namespace and name."""


class Store(Generic[T]):
    def __init__(self, namespace_labels: NamespaceLabels) -> None:
        self.version = 0
        """Rises with every change."""
        self._objects: dict[Key, T] = {}
        self._traits: dict[Trait[T], TraitIndex[T]] = {}
        self._selectors: QueryIndex[Key] = QueryIndex(namespace_labels)

    def __iter__(self) -> Iterator[T]:
        return iter(self._objects.values())

    def __len__(self) -> int:
        return len(self._objects)

    def get(self, name: str, namespace: str = "") -> T | None:
        return self._objects.get((namespace, name))

    def having(self, trait: Trait[T], value: Hashable) -> Collection[T]:
        """The objects for which `trait(object)` gives this value."""
        index = self._traits.get(trait)
        if index is None:
            index = TraitIndex(trait)
            for key, each in self._objects.items():
                index.update(key, each, 1)
            self._traits[trait] = index
        return index.having(value)

    def selecting(self, pod: Pod | Identity) -> list[T]:
        """The objects whose `selector` takes in this pod, such as its Services or its disruption budgets."""
        return [self._objects[key] for key in sorted(self._selectors.matching(pod))]

    def set(self, key: Key, new: T | None) -> T | None:
        """Store or remove an object, and give the one that it replaces."""
        self.version += 1
        old = self._objects.pop(key, None)
        if old is not None:
            self._selectors.discard(key)
            self._index(key, old, -1)
        if new is not None:
            self._objects[key] = new
            self._index(key, new, 1)
            selector: Any = getattr(new, "selector", None)
            if selector is not None:
                self._selectors.add(key, PodQuery(frozenset([new.namespace]), selector))
        return old

    def _index(self, key: Key, item: T, delta: int) -> None:
        for trait, index in list(self._traits.items()):
            try:
                index.update(key, item, delta)
            except Exception:
                del self._traits[trait]  # It will break again when rebuilt, in an attempt that can fail.
