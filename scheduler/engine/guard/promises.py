"""Room that Ballast keeps for a pod that it has not yet bound.

No other scheduler can see it, and one that is refused chooses the same node again. So it is defended only for a while.
After that, the pod is checked again before its own Binding, so giving way never overfills a node.
"""

from typing import NamedTuple

from scheduler.engine.state import State
from scheduler.objects.pod import Pod

MARGIN_SECONDS = 15.0
LONGEST_GRACE_SECONDS = 300.0
PREPARING_SECONDS = 60.0


class _Defence(NamedTuple):
    node: str
    ends_at: float


class Promises:
    def __init__(self, state: State) -> None:
        self._state = state
        self._nominations: dict[str, _Defence] = {}
        self._preparations: dict[str, _Defence] = {}

    def seen_pending(self, pod: Pod) -> None:
        """A nomination's time runs from when it shows on the pod, on a standby too."""
        if not pod.nominated_node:
            self._nominations.pop(pod.uid, None)
        elif self._state.held_node(pod.uid) == pod.nominated_node:
            self._nomination(self._state.cluster.pods[pod.uid])

    def forget(self, uid: str) -> None:
        self._nominations.pop(uid, None)
        self._preparations.pop(uid, None)

    def defends_nomination(self, held: Pod) -> bool:
        """Room kept for a gang that evicts nobody, or for a pod that waits for a permit, is no nomination."""
        if (entry := self._state.queue.entries.get(held.uid)) is None:
            return False
        shown = entry.status[1] if entry.status else entry.pod.nominated_node
        return shown == held.node_name and self._state.now() < self._nomination(held).ends_at

    def defends_preparation(self, held: Pod) -> bool:
        """Its volumes may be tied to the node already. The time runs from the first Binding that it may hinder."""
        now, defence = self._state.now(), self._preparations.get(held.uid)
        if defence is None or defence.node != held.node_name:
            defence = self._preparations[held.uid] = _Defence(held.node_name, now + PREPARING_SECONDS)
        return now < defence.ends_at

    def _nomination(self, held: Pod) -> _Defence:
        defence = self._nominations.get(held.uid)
        if defence is None or defence.node != held.node_name:
            view = self._state.cluster
            neighbours = view.pods_on(view.nodes.row_of(held.node_name))
            leaving = [pod for pod in neighbours if pod.makes_way_for(held.priority)]
            # A standby may see the nomination before it can tell which pods are the victims.
            victims = leaving or [pod for pod in neighbours if pod.priority < held.priority]
            grace = min(max((pod.grace_seconds for pod in victims), default=0), LONGEST_GRACE_SECONDS)
            defence = self._nominations[held.uid] = _Defence(held.node_name, self._state.now() + grace + MARGIN_SECONDS)
        return defence
