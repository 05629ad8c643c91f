"""Keeps `view.immovable`: the pods that do not leave when they are told to."""

from collections.abc import Callable

from scheduler.engine.tasks import Task, Tasks
from scheduler.framework import Pause, Steps, View
from scheduler.objects.pod import Pod

_MARGIN_SECONDS = 60.0
# A victim gets its whole grace period, or a slow one would cost a second eviction. Other pods get no more than this.
_LONGEST_WAIT_SECONDS = 300.0
_SPARED_SECONDS = 120.0


class Holdouts:
    def __init__(self, view: View, tasks: Tasks, changed: Callable[[Pod], None]) -> None:
        self._view = view
        self._tasks = tasks
        self._changed = changed
        self._timers: dict[str, Task] = {}

    def follow(self, old: Pod | None, new: Pod | None) -> None:
        """For each change to the ledger."""
        if old is not None and new is None:
            self._forget(old.uid)
        elif new is not None and new.terminating and not (old and old.terminating):
            self._start(new.uid, self._until_overdue(new))

    def refused(self, uid: str) -> None:
        """Its eviction failed, so for a while others are chosen. If it is terminating, only the reply was lost."""
        if (pod := self._view.pods.get(uid)) is not None and not pod.terminating:
            self._start(uid, self._spare(pod))

    def _until_overdue(self, pod: Pod) -> Steps[None]:
        victim = pod.preempted or pod.uid in self._view.victims
        yield Pause((pod.grace_seconds if victim else min(pod.grace_seconds, _LONGEST_WAIT_SECONDS)) + _MARGIN_SECONDS)
        self._view.immovable.add(pod.uid)
        self._changed(pod)

    def _spare(self, pod: Pod) -> Steps[None]:
        self._view.immovable.add(pod.uid)
        yield Pause(_SPARED_SECONDS)
        self._view.immovable.remove(pod.uid)
        self._changed(pod)

    def _start(self, uid: str, steps: Steps[None]) -> None:
        self._forget(uid)
        self._timers[uid] = Task(steps)
        self._tasks.run(self._timers[uid])

    def _forget(self, uid: str) -> None:
        if (timer := self._timers.pop(uid, None)) is not None:
            self._tasks.cancel(timer)
            self._view.immovable.discard(uid)
