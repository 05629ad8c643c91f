"""Answers each Binding that the API server asks about."""

from collections.abc import Collection

from scheduler.engine.guard.admissions import Admissions
from scheduler.engine.guard.clashes import Clashes
from scheduler.engine.guard.promises import Promises
from scheduler.engine.messages import Proposed, ReadPod, Refusal, Verdict
from scheduler.engine.state import State
from scheduler.engine.tasks import Task
from scheduler.framework import CallError, Steps
from scheduler.objects.pod import Pod

_READ_SECONDS = 0.5
"""Half of the time that the API server gives the guard."""

_FROM_OLD_LEADER = Refusal("epoch", "it was sent by a replica that no longer leads")


class Guard:
    def __init__(self, state: State, scheduler_names: Collection[str]) -> None:
        self.admissions = Admissions(state, scheduler_names)
        self.promises = Promises(state)
        self._clashes = Clashes(state, scheduler_names, self.admissions, self.promises)
        self._state = state
        self._scheduler_names = scheduler_names

    def review(self, binding: Proposed) -> None:
        self._state.tasks.run(Task(self._answer(binding)))

    def _answer(self, binding: Proposed) -> Steps[None]:
        refusal = None
        try:
            refusal = yield from self._decide(binding)
        except Exception as error:
            self._state.warn(error)
        self._state.emit(Verdict(binding.id, refusal))

    def _decide(self, binding: Proposed) -> Steps[Refusal | None]:
        """What is admitted holds its room before the engine does anything else."""
        try:
            pod = yield from self._find(binding)
        except CallError:
            if self.admissions.is_seen_bound(binding.uid):
                return None
            # The watch may have brought it meanwhile.
            pod = self._state.cluster.pending.get(binding.uid)
        else:
            if pod is None:
                return None  # The API server will refuse it anyway.
        refusal = None
        if binding.outdated and (pod is None or pod.scheduler_name in self._scheduler_names):
            refusal = _FROM_OLD_LEADER
        elif pod is not None and self._is_our_own(pod, binding.node):
            return None
        elif pod is not None:
            refusal = self._clashes.of(pod, binding.node)
        if refusal is None or not binding.enforced:
            self.admissions.add(binding, pod)
        return refusal

    def _find(self, binding: Proposed) -> Steps[Pod | None]:
        """The pod, unless it is certain that it cannot be bound."""
        view = self._state.cluster
        if binding.uid in view.pending or self.admissions.is_seen_bound(binding.uid):
            return view.pending.get(binding.uid)
        pod: Pod | None = yield ReadPod(binding.namespace, binding.name, _READ_SECONDS)
        if pod is None or binding.uid not in ("", pod.uid) or pod.node_name or pod.terminating:
            return None
        return None if self.admissions.is_seen_bound(pod.uid) else pod

    def _is_our_own(self, pod: Pod, node: str) -> bool:
        """As when an extender binds for Ballast."""
        state = self._state
        return pod.uid not in self.admissions.holds and state.holds_firmly(pod.uid) and state.held_node(pod.uid) == node
