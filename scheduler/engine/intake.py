"""Applies what the informers report to the cluster and the queue."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from scheduler.cluster.store import Key
from scheduler.engine.changes import object_triggers, same_to_plugins
from scheduler.engine.entry import Entry, Membership
from scheduler.engine.guard import Guard
from scheduler.engine.state import State
from scheduler.framework import Change, Profile
from scheduler.objects.kinds import POD, Kind
from scheduler.objects.metadata import Identified
from scheduler.objects.pod import Pod


class Intake:
    def __init__(self, state: State, profiles: Mapping[str, Profile], guard: Guard) -> None:
        self._state = state
        self._cluster = state.cluster
        self._profiles = profiles
        self._admissions = guard.admissions
        self._promises = guard.promises

    def listed(self, kind: Kind[Any], objects: Sequence[Any]) -> None:
        """Removals go first, so that a replaced object is never there twice."""
        if kind is POD:
            present = {pod.uid for pod in objects}
            # A Binding that the guard admitted may be for a pod that is newer than the list.
            known = (self._cluster.pods.keys() - self._admissions.holds.keys()).union(self._cluster.pending)
            for uid in sorted(known - present):
                self._pod_gone(uid)
            for done in [pod for pod in self._cluster.finished if pod.uid not in present]:
                self._set_finished(done, None)
            # Lists come sorted by name, and pods of equal priority should go in the order that they came.
            objects = sorted(filter(self._is_news, objects), key=lambda pod: pod.created)
        else:
            names = {_key(each) for each in objects}
            for gone in [each for each in self._cluster.objects(kind) if _key(each) not in names]:
                self.deleted(kind, gone)
        for each in objects:
            self.updated(kind, each)

    def updated(self, kind: Kind[Any], new: Any) -> None:
        if kind is not POD:
            self._set_object(kind, _key(new), new)
        elif new.finished or (new.terminating and not new.node_name):
            self._pod_gone(new.uid)
            if new.finished:
                self._set_finished(new, new)
        elif new.node_name:
            self._no_longer_pending(new.uid)
            self._admissions.seen_bound(new)
            self._state.set_pod(new.uid, new)
        else:
            self._pending(new)
            self._admissions.seen_pending(new)
            self._promises.seen_pending(new)

    def deleted(self, kind: Kind[Any], old: Identified) -> None:
        if kind is POD:
            self._pod_gone(old.uid)
            if (done := self._cluster.finished.get(old.name, old.namespace)) and done.uid == old.uid:
                self._set_finished(done, None)
        elif (kept := self._cluster.objects(kind).get(old.name, old.namespace)) and kept.uid == old.uid:
            self._set_object(kind, _key(old), None)

    def _is_news(self, pod: Pod) -> bool:
        """Most of a second list is bound pods that have not changed."""
        if not pod.resource_version or not self._admissions.is_seen_bound(pod.uid):
            return True
        return self._cluster.pods[pod.uid].resource_version != pod.resource_version

    def _set_object(self, kind: Kind[Any], key: Key, new: Identified | None) -> None:
        change = Change(kind, self._cluster.set_object(kind, key, new), new)
        self._state.announce_change(change, object_triggers(change))

    def _set_finished(self, pod: Pod, new: Pod | None) -> None:
        self._cluster.finished.set(_key(pod), new)
        self._state.tasks.notify(POD, pod)

    def _pod_gone(self, uid: str) -> None:
        self._no_longer_pending(uid)
        self._admissions.end(uid)
        self._state.set_pod(uid, None)

    def _no_longer_pending(self, uid: str) -> None:
        if (pod := self._cluster.pending.pop(uid, None)) is not None:
            self._state.tasks.notify(POD, pod)
            self._promises.forget(uid)
        if (entry := self._state.queue.entries.get(uid)) is not None:
            self._state.queue.remove(entry)
            # A Binding is seen through, as the watch often shows the pod bound before the reply comes.
            if entry.task is not None and not self._state.holds_firmly(uid):
                self._state.tasks.cancel(entry.task)

    def _pending(self, pod: Pod) -> None:
        state, uid = self._state, pod.uid
        old, self._cluster.pending[uid] = self._cluster.pending.get(uid), pod
        changed = old is None or not same_to_plugins(old, pod)
        state.tasks.notify(POD, pod)
        entry = state.queue.entries.get(uid)
        if entry is not None:
            entry.pod = pod
        if state.holds_firmly(uid):
            if changed:
                held = self._cluster.pods[uid]
                state.set_pod(uid, replace(pod, node_name=held.node_name, reserved=held.reserved))
            return
        if entry is None or not (entry.status or entry.task):
            # Until we have tried a pod ourselves, its nomination is whatever its status says.
            state.nominate(pod, "" if pod.gates else pod.nominated_node)
        if entry is not None and changed:
            self._start_over(entry)
        elif entry is not None:
            state.statuses.sync(entry)
        elif (profile := self._profiles.get(pod.scheduler_name)) is not None:
            state.queue.add(Entry(pod, profile, queued_at=state.now(), group=self._membership(pod, profile)))

    def _start_over(self, entry: Entry) -> None:
        state = self._state
        if entry.task is not None:
            state.tasks.cancel(entry.task)
        state.nominate(entry.pod, state.held_node(entry.pod.uid))
        state.queue.regroup(entry, self._membership(entry.pod, entry.profile))
        state.queue.activate(entry, "PodUpdate")

    def _membership(self, pod: Pod, profile: Profile) -> Membership | None:
        for plugin in profile.groups:
            # The attempt asks again, and fails if the plugin raises.
            with suppress(Exception):
                if (key := plugin.group_of(pod)) is not None:
                    return Membership(plugin, key)
        return None


def _key(kept: Identified) -> Key:
    return kept.namespace, kept.name
