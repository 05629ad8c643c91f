"""Matching pods to queries from either side, without trying every pair.

Both sides are indexed by tags. A pod's tags are its labels, its namespace and its owner. A query is filed under
tags of which every pod that it matches must have one.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Generic, NamedTuple, TypeVar

from scheduler.objects.decoding import Labels
from scheduler.objects.metadata import Owner
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import PodQuery

T = TypeVar("T", bound=Hashable)

# No label key has a space in it.
_NAMESPACE = " namespace"
_OWNER = " owner"
_MAX_REMEMBERED = 1024

NamespaceLabels = Callable[[str], Labels]


class Identity(NamedTuple):
    """All that a query reads of a pod. It serves as a shape, where the pod itself would be too particular."""

    namespace: str
    labels: Labels
    owner: Owner | None = None
    terminating: bool = False


class _Anchor(NamedTuple):
    key: str
    values: tuple[str, ...] | None
    """None for any value."""


def matches(query: PodQuery, pod: Pod | Identity, namespace_labels: NamespaceLabels) -> bool:
    if query.selector is None or (pod.terminating and not query.terminating):
        return False
    if query.owner_uid is not None and (pod.owner is None or pod.owner.uid != query.owner_uid):
        return False
    if pod.namespace not in query.namespaces and not (
        query.namespace_selector is not None and query.namespace_selector.matches(namespace_labels(pod.namespace))
    ):
        return False
    return query.selector.matches(pod.labels) and all(matches(other, pod, namespace_labels) for other in query.also)


def _tags(pod: Pod | Identity) -> dict[str, str]:
    return {**pod.labels, _NAMESPACE: pod.namespace, _OWNER: pod.owner.uid if pod.owner else ""}


def _anchors(query: PodQuery) -> list[_Anchor]:
    """Each would do alone. The likeliest to be narrow come first."""
    if query.owner_uid is not None:
        return [_Anchor(_OWNER, (query.owner_uid,))]
    if query.selector is None:
        return [_Anchor(_NAMESPACE, ())]
    requirements = query.selector.requirements
    anchors = [_Anchor(each.key, tuple(dict.fromkeys(each.values))) for each in requirements if each.operator == "In"]
    anchors += [_Anchor(each.key, None) for each in requirements if each.operator in ("Exists", "Gt", "Lt")]
    return [
        *anchors,
        _Anchor(_NAMESPACE, tuple(sorted(query.namespaces)) if query.namespace_selector is None else None),
    ]


class QueryIndex(Generic[T]):
    """Items that each have a query. Finds those whose query matches a pod."""

    def __init__(self, namespace_labels: NamespaceLabels) -> None:
        self._namespace_labels = namespace_labels
        self._filed: dict[tuple[str, str | None], dict[T, PodQuery]] = {}
        self._tags_by_item: dict[T, list[tuple[str, str | None]]] = {}
        self._remembered: dict[Hashable, tuple[T, ...]] = {}
        """Replicas have the same answer, and each is asked about several times."""

    def add(self, item: T, query: PodQuery) -> None:
        self._remembered.clear()
        choices: list[list[tuple[str, str | None]]] = [
            [(key, None)] if values is None else [(key, value) for value in values] for key, values in _anchors(query)
        ]
        # The least crowded, so that selectors which differ in only their last label do not end up in one list.
        tags = self._tags_by_item[item] = min(choices, key=lambda tags: sum(len(self._filed.get(t, ())) for t in tags))
        for tag in tags:
            self._filed.setdefault(tag, {})[item] = query

    def discard(self, item: T) -> None:
        for tag in self._tags_by_item.pop(item, ()):
            self._remembered.clear()
            del self._filed[tag][item]
            if not self._filed[tag]:
                del self._filed[tag]

    def matching(self, pod: Pod | Identity) -> tuple[T, ...]:
        if not self._filed:
            return ()
        key = (pod.namespace, self._namespace_labels(pod.namespace), pod.labels, pod.owner, pod.terminating)
        if (items := self._remembered.get(key)) is None:
            if len(self._remembered) == _MAX_REMEMBERED:
                self._remembered.clear()
            items = self._remembered[key] = tuple(self._search(pod))
        return items

    def _search(self, pod: Pod | Identity) -> list[T]:
        filed = self._filed
        return [
            item
            for key, value in _tags(pod).items()
            for tag in ((key, value), (key, None))
            if tag in filed
            for item, query in filed[tag].items()
            if matches(query, pod, self._namespace_labels)
        ]


class PodIndex:
    """Finds the pods that match a query. A label key is indexed from the first time that a query uses it."""

    def __init__(self, pods: Mapping[str, Pod], namespace_labels: NamespaceLabels) -> None:
        self._pods = pods
        self._namespace_labels = namespace_labels
        self._key_uses: Counter[str] = Counter()
        self._indexed: dict[str, dict[str, dict[str, Pod]]] = {}

    def update(self, pod: Pod, row: int, delta: int) -> None:
        for key, value in _tags(pod).items():
            self._key_uses[key] += delta
            by_value = self._indexed.get(key)
            if not self._key_uses[key]:
                del self._key_uses[key]
                self._indexed.pop(key, None)
            elif by_value is not None and delta > 0:
                by_value.setdefault(value, {})[pod.uid] = pod
            elif by_value is not None:
                del by_value[value][pod.uid]
                if not by_value[value]:
                    del by_value[value]

    def matching(self, query: PodQuery) -> Iterator[Pod]:
        buckets = min(map(self._buckets, _anchors(query)), key=lambda buckets: sum(map(len, buckets)))
        return (pod for bucket in buckets for pod in bucket.values() if matches(query, pod, self._namespace_labels))

    def _buckets(self, anchor: _Anchor) -> Iterable[dict[str, Pod]]:
        if anchor.key not in self._key_uses:
            return []
        by_value = self._indexed.get(anchor.key)
        if by_value is None:
            by_value = self._indexed[anchor.key] = {}
            for pod in self._pods.values():
                if (value := _tags(pod).get(anchor.key)) is not None:
                    by_value.setdefault(value, {})[pod.uid] = pod
        if anchor.values is None:
            return by_value.values()
        return [by_value[value] for value in anchor.values if value in by_value]
