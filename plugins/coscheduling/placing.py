"""Trying a gang's members one after another, on trial."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from plugins.coscheduling.domains import Domain
from plugins.coscheduling.gang import gang_of
from scheduler.framework import Cycle, Diagnosis, LongTrial, Pause, Rows, Steps, Trial, Trigger
from scheduler.framework.workloads import is_replica
from scheduler.objects.pod import Pod


@dataclass
class Placement:
    nodes: dict[str, str] = field(default_factory=dict)
    victims: list[Pod] = field(default_factory=list)
    obstacle: str = ""
    """Why the first member that did not fit did not."""
    wakes: set[Trigger] = field(default_factory=set)


class Placing:
    """One try, within one domain or anywhere. It fills the room that is free, and then may look for more."""

    def __init__(self, trial: LongTrial, members: Sequence[Cycle], needed: int, domain: Domain | None) -> None:
        self._trial = trial
        self._members = members
        self._view = members[0].view
        self._needed = needed
        self._domain = domain
        self._placement = Placement()
        self._reserved: list[Cycle] = []
        self._useless: set[Hashable] = set()

    def in_free_room(self) -> Steps[Placement]:
        return self._run(None)

    def by_preempting(self) -> Steps[Placement]:
        return self._run(self._preempt)

    def once_others_end(self) -> Steps[Placement]:
        """Members may go on nodes that are still full. Soft holds there keep the room as it frees up."""
        return self._run(self._outwait)

    def _run(self, make_room: Callable[[Cycle], Steps[bool]] | None) -> Steps[Placement]:
        try:
            yield from self._trial.run(self._place(make_room))
        finally:
            for cycle in reversed(self._reserved):
                cycle.unreserve()
        return self._placement

    def _place(self, make_room: Callable[[Cycle], Steps[bool]] | None) -> Steps[None]:
        self._trial.do(lambda trial: lift_holds(trial, self._members))
        nodes, left = self._placement.nodes, list(self._members)
        # A member may need another to be there first, so go round until a round places nobody.
        while len(still := (yield from self._fill(left))) not in (0, len(left)):
            left = still
        if len(nodes) < self._needed and still:
            self._placement.obstacle = self._diagnose(still[0]).message()
        for tried, cycle in enumerate(still if make_room else ()):
            if not len(nodes) < self._needed <= len(nodes) + len(still) - tried:
                break
            if make_room and not (yield from self._fit(cycle)):
                yield from make_room(cycle)

    def _fill(self, members: Sequence[Cycle]) -> Steps[list[Cycle]]:
        failed: set[Hashable] = set()
        left = []
        for cycle in members:
            if failed and cycle.shape_key() in failed:
                left.append(cycle)
            elif not (yield from self._fit(cycle)):
                left.append(cycle)
                failed.add(cycle.shape_key())
                self._placement.wakes |= cycle.filter_triggers()
        return left

    def _fit(self, cycle: Cycle) -> Steps[bool]:
        yield Pause()
        rows = yield from cycle.approved(self._rows())
        return bool(len(rows)) and self._put(cycle, cycle.choose(rows))

    def _put(self, cycle: Cycle, row: int) -> bool:
        self._reserved.append(cycle)
        if isinstance(reserved := cycle.reserve(row), str):
            return False
        node = self._placement.nodes[cycle.pod.uid] = self._view.nodes.names[row]
        self._trial.do(lambda trial: trial.add_pod(cycle.pod, node, reserved))
        return True

    def _preempt(self, cycle: Cycle) -> Steps[bool]:
        remedy = yield from cycle.remedy(self._diagnose(cycle))
        self._placement.wakes |= remedy.wakes or set()
        rows = self._view.nodes.rows_named(remedy.node)
        if not len(rows) or any(gang_of(victim) == gang_of(cycle.pod) for victim in remedy.victims):
            return False
        self._placement.victims += remedy.victims
        for victim in remedy.victims:
            self._trial.do(partial(Trial.evict, pod=victim))
        return self._put(cycle, int(rows[0]))

    def _outwait(self, cycle: Cycle) -> Steps[bool]:
        """Take the node that lacks the least. Jobs end and replicas seldom do, so count on replicas only at need."""
        nodes, diagnosis = self._view.nodes, self._diagnose(cycle)
        rows = diagnosis.curable_rows()
        lack = np.zeros(len(rows))
        for name in diagnosis.short_resources:
            amount = cycle.pod.requests.charges[name]
            lack += np.maximum(nodes.shortfall(name, amount, rows), 0) / amount
        for replicas_too in (False, True):
            for row in rows[np.argsort(lack, kind="stable")].tolist():
                if (key := (cycle.pod.requests, replicas_too, row)) not in self._useless:
                    if nodes.live[row] and self._fits_when_vacated(cycle, row, replicas_too):
                        return self._put(cycle, row)
                    self._useless.add(key)
                    yield Pause()
        return False

    def _fits_when_vacated(self, cycle: Cycle, row: int, replicas_too: bool) -> bool:
        with self._view.trial() as trial:
            for pod in list(self._view.pods_on(row)):
                stays = pod.owner is not None and pod.owner.kind in ("DaemonSet", "Node")
                if not stays and (replicas_too or not is_replica(pod)) and gang_of(pod) != gang_of(cycle.pod):
                    trial.remove_pod(pod.uid)
            return bool(len(cycle.feasible(np.array([row], dtype=np.intp))))

    def _diagnose(self, cycle: Cycle) -> Diagnosis:
        return cycle.diagnose(self._rows())

    def _rows(self) -> Rows | None:
        return None if self._domain is None else self._domain.rows(self._view)


def lift_holds(trial: Trial, members: Sequence[Cycle]) -> None:
    """The members' own, and those that all of them may take. Once here is cheaper than once in each cycle."""
    own = {cycle.pod.uid for cycle in members}
    priority = min(cycle.pod.priority for cycle in members)
    for uid, held in list(members[0].view.soft_holds.items()):
        if uid in own or held.priority < priority:
            trial.remove_pod(uid)
