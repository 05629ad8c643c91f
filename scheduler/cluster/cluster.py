"""Changing the cluster's state, for good or on trial."""

from collections.abc import Callable, Hashable
from typing import Any, Self, TypeVar

from msgspec.structs import replace

from scheduler.cluster.store import Key
from scheduler.cluster.view import Victim, View
from scheduler.objects.kinds import DISRUPTION_BUDGET, NAMESPACE, NODE, Kind
from scheduler.objects.metadata import Identified
from scheduler.objects.pod import Pod

T = TypeVar("T", bound=Identified)


class Cluster(View):
    """The view, with the methods that change it. Outside a trial, only the engine calls them."""

    def trial(self) -> "Trial":
        return Trial(self)

    def set_object(self, kind: Kind[T], key: Key, new: T | None) -> T | None:
        """Store or remove anything but a pod, and give what it replaces."""
        old = self.objects(kind).set(key, new)
        before: Any = old
        after: Any = new
        if kind is NODE:
            # Most node updates are heartbeats, which must not spoil the caches.
            if before is None or after is None or replace(before, resource_version=after.resource_version) != after:
                self.nodes.set_node(key[1], after)
        elif kind is NAMESPACE and (before and before.metadata.labels) != (after and after.metadata.labels):
            self._counts.forget_namespace_selectors()
        self._tell_trackers(lambda tracker: kind in tracker.watches and tracker.object_changed(kind, old, new))
        return old

    def set_pod(self, uid: str, pod: Pod | None, soft: bool = False) -> Pod | None:
        """Enter a pod in the ledger, on its `node_name`, or take it out. Gives the entry that it replaces."""
        old = self.pods.get(uid)
        if pod is not None and uid in self.victims and not pod.preempted:
            pod = replace(pod, preempted=True)
        if (held := self.soft_holds.pop(uid, None)) is not None:
            self.soft_priorities[held.priority] -= 1
        if old is not None and old is not pod:
            row = self.nodes.row_of(old.node_name)
            del self.pods[uid], self._by_row[row][uid]
            self._account(old, row, -1)
            self.nodes.release_row_if_unused(row)
        if pod is not None and old is not pod:
            row = self.nodes.claim_row(pod.node_name)
            self.pods[uid] = self._by_row.setdefault(row, {})[uid] = pod
            self._account(pod, row, 1)
        if pod is not None and soft:
            self.soft_holds[uid] = pod
            self.soft_priorities[pod.priority] += 1
        return old

    def mark_victim(self, pod: Pod) -> None:
        """From now on the ledger shows the pod as preempted, before the API server does."""
        self.victims[pod.uid] = Victim(pod, tuple(self.objects(DISRUPTION_BUDGET).selecting(pod)))
        self.set_pod(pod.uid, self.pods.get(pod.uid))

    def forget_victim(self, uid: str) -> None:
        del self.victims[uid]
        if (pod := self.pods.get(uid)) is not None and not pod.terminating:
            self.set_pod(uid, replace(pod, preempted=False), uid in self.soft_holds)

    def _account(self, pod: Pod, row: int, delta: int) -> None:
        self.nodes.requested.add(row, pod.requests.charges, delta)
        self.nodes.row_changes.note(row)
        self._counts.update(pod, row, delta)
        self._tell_trackers(lambda tracker: tracker.update(pod, row, delta))

    def _tell_trackers(self, tell: Callable[[Any], object]) -> None:
        for kind, tracker in list(self._trackers.items()):
            try:
                tell(tracker)
            except Exception:
                del self._trackers[kind]  # It will break again when rebuilt, in an attempt that can fail.


class Trial:
    """Changes that are undone when the `with` block ends. Nothing is woken by them.

    They go through the same code as real changes, so counts, trackers and cached answers are right during a trial and
    after it. To pause a long trial, end it, yield `Pause`, and make its changes again.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._undo: list[Callable[[], object]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        while self._undo:
            self._undo.pop()()

    def add_pod(self, pod: Pod, node: str = "", reserved: tuple[Hashable, ...] = ()) -> None:
        """Put a pod on that node, or else on its own `node_name`."""
        self._set_pod(pod.uid, replace(pod, node_name=node, reserved=reserved) if node else pod)

    def remove_pod(self, uid: str) -> None:
        if uid in self._cluster.pods:
            self._set_pod(uid, None)

    def evict(self, pod: Pod) -> None:
        """Remove a pod, and count it against its disruption budgets."""
        self.remove_pod(pod.uid)
        if not pod.terminating and pod.uid not in self._cluster.victims:
            self._cluster.mark_victim(pod)
            self.on_undo(lambda: self._cluster.forget_victim(pod.uid))

    def put(self, kind: Kind[T], new: T) -> None:
        """Add or replace a node, or an object of any other kind but a pod."""
        self._set_object(kind, (new.namespace, new.name), new)

    def remove(self, kind: Kind[Any], name: str, namespace: str = "") -> None:
        self._set_object(kind, (namespace, name), None)

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undo.append(action)

    def _set_pod(self, uid: str, pod: Pod | None) -> None:
        was_soft = uid in self._cluster.soft_holds
        old = self._cluster.set_pod(uid, pod)
        self.on_undo(lambda: self._cluster.set_pod(uid, old, was_soft))

    def _set_object(self, kind: Kind[T], key: Key, new: T | None) -> None:
        old = self._cluster.set_object(kind, key, new)
        self.on_undo(lambda: self._cluster.set_object(kind, key, old))
