"""The firm holds of others' Bindings, from when the guard admits one until there is evidence of how it ended."""

from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from scheduler.engine.messages import Proposed, ReadPod
from scheduler.engine.state import State
from scheduler.engine.tasks import Task
from scheduler.framework import CallError, Pause, Steps
from scheduler.objects.decoding import FrozenMap
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod
from scheduler.objects.resources import PODS, Requests

SETTLE_SECONDS = 61.0
"""The API server gives up on any request within 60 s."""

_READ_SECONDS = 15.0
_READ_AGAIN_SECONDS = 5.0
_ABOVE_ANY_PRIORITY = 2**31 - 1

WHOLE_NODE = Requests(FrozenMap({}), FrozenMap({}), FrozenMap({PODS: 10**9}))
"""What a pod that could not be read is taken to need."""
_UNREAD = replace(POD.convert({"metadata": {"name": "unread"}, "spec": {}}), requests=WHOLE_NODE)


@dataclass(eq=False, slots=True)
class _Admission:
    binding: Proposed
    uid: str
    """Empty if the Binding had none, and the pod could not be read."""
    holds: dict[str, str] = field(default_factory=dict)
    """Ledger keys, by node. A try that seemed to fail may yet land, after its scheduler has chosen another node."""
    settles_at: float = 0.0
    task: Task | None = None

    @property
    def key(self) -> str:
        return self.uid or f"{self.binding.namespace}/{self.binding.name}"


class Admissions:
    """A pod's first hold is entered under its own UID, so that seeing it bound changes nothing and wakes nobody.

    Any other is a stand-in, with a key of its own and a priority that keeps preemption from choosing it.
    """

    def __init__(self, state: State, scheduler_names: Collection[str]) -> None:
        self.holds: dict[str, str] = {}
        """The ledger keys that are such holds, each with the UID of its pod if that is known."""
        self._state = state
        self._scheduler_names = scheduler_names
        self._by_pod: dict[str, _Admission] = {}

    def is_seen_bound(self, uid: str) -> bool:
        view = self._state.cluster
        return uid in view.pods and uid not in view.pending and uid not in self.holds

    def add(self, binding: Proposed, pod: Pod | None) -> None:
        """With no pod, nothing more is placed on the node until the pod is seen."""
        new = _Admission(binding, pod.uid if pod else binding.uid)
        admission = self._by_pod.setdefault(new.key, new)
        admission.settles_at = self._state.now() + SETTLE_SECONDS
        if binding.node not in admission.holds:
            self._hold(admission, binding.node, pod)
        if admission.task is None:
            admission.task = Task(self._await_evidence(admission))
            self._state.tasks.run(admission.task)

    def seen_pending(self, pod: Pod) -> None:
        if (admission := self._by_pod.get(pod.uid)) is not None:
            for node, key in admission.holds.items():
                if key != pod.uid:
                    self._state.set_pod(key, _stand_in(pod, key, node))

    def seen_bound(self, pod: Pod) -> None:
        if self._by_pod:
            self.end(pod.uid)
            if (nameless := self._by_pod.get(pod.full_name)) is not None and pod.node_name in nameless.holds:
                self.end(pod.full_name)

    def end(self, key: str) -> None:
        """The entry under the pod's own UID is left for the caller to replace."""
        if (admission := self._by_pod.pop(key, None)) is None:
            return
        if admission.task is not None:
            self._state.tasks.cancel(admission.task)
        for held in admission.holds.values():
            del self.holds[held]
            if held != admission.uid:
                self._state.set_pod(held, None)

    def _hold(self, admission: _Admission, node: str, pod: Pod | None) -> None:
        # The entry of one of Ballast's own pods belongs to its attempts.
        if pod is None or admission.holds or pod.scheduler_name in self._scheduler_names:
            key = f"{admission.key} on {node}"
            held = _stand_in(pod or _UNREAD, key, node)
        else:
            key, held = pod.uid, replace(pod, node_name=node)
        admission.holds[node], self.holds[key] = key, admission.uid
        self._state.set_pod(key, held)

    def _await_evidence(self, admission: _Admission) -> Steps[None]:
        """The watch usually brings it first, and cancels this."""
        state, binding, uid = self._state, admission.binding, admission.uid
        while True:
            yield Pause(max(admission.settles_at - state.now(), _READ_AGAIN_SECONDS))
            asked_at = state.now()
            try:
                pod: Pod | None = yield ReadPod(binding.namespace, binding.name, _READ_SECONDS)
            except CallError:
                continue
            if asked_at >= admission.settles_at and not self._landed_unseen(admission, pod):
                break
        admission.task = None
        self.end(admission.key)
        if uid in admission.holds.values():
            waiting = state.cluster.pending.get(uid)
            state.nominate(waiting or state.cluster.pods[uid], waiting.nominated_node if waiting else "")

    def _landed_unseen(self, admission: _Admission, pod: Pod | None) -> bool:
        if pod is None or admission.uid not in ("", pod.uid) or pod.finished:
            return False
        return pod.node_name in admission.holds and not self.is_seen_bound(pod.uid)


def _stand_in(pod: Pod, key: str, node: str) -> Pod:
    return replace(pod, uid=key, node_name=node, priority=_ABOVE_ANY_PRIORITY, scheduler_name="")
