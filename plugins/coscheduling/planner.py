"""What to do about a gang that is short of its minimum: start it, preempt for it, keep room for it, or wait."""

from collections.abc import Callable, Sequence

from plugins.coscheduling.domains import Domain, Domains, rank_domains
from plugins.coscheduling.gang import Gang
from plugins.coscheduling.placing import Placement, Placing, lift_holds
from plugins.coscheduling.turns import Turns
from scheduler.framework import UNSCHEDULABLE, Cycle, GroupPlan, LongTrial, Steps, Trigger, Wake
from scheduler.objects.pod import Pod, Waiting
from scheduler.objects.pod_group import PodGroup
from scheduler.objects.resources import CPU, MEMORY, is_extended
from scheduler.objects.text import clipped, printable

_LONGEST_LABEL_KEY = 317


class Planner:
    def __init__(self, gang: Gang, group: PodGroup, members: Sequence[Cycle], needed: int, turns: Turns) -> None:
        self._gang = gang
        self._group = group
        self._members = sorted(members, key=lambda cycle: _hardest_first(cycle.pod))
        self._needed = needed
        self._turns = turns
        self._view = members[0].view
        self._trial = LongTrial(self._view)
        self._wakes: set[Trigger] = {gang.ref, Wake.NODE_ADDED, Wake.NODE_LABELS, Wake.NODE_ALLOCATABLE, Wake.POD_LEFT}
        self._obstacle = ""

    def plan(self) -> Steps[GroupPlan]:
        gang, turns, view = self._gang, self._turns, self._view
        now, later = self._domains()
        if (free := (yield from self._first(Placing.in_free_room, now))) is not None:
            turns.is_not_waiting(gang)
            return GroupPlan(free.nodes)

        turns.is_waiting(gang, [cycle.pod.uid for cycle in self._members], view)
        preempting = self._preemption_under_way()
        if preempting is None and self._members[0].profile.post_filters:
            preempting = yield from self._first(Placing.by_preempting, later)
        if preempting is not None and preempting.victims:
            turns.passes(gang, view)
            return self._waiting(preempting, "Pods are being preempted to make room for it.")

        if turns.may_keep_room(gang, view):
            kept = self._holds()
            if kept is None:
                kept = yield from self._first(Placing.once_others_end, later)
            if kept is not None:
                turns.keeps_room(gang, view)
                return self._waiting(kept, "It keeps room as other pods end.")
            turns.passes(gang, view)
        return self._waiting(Placement(), "")

    def _domains(self) -> tuple[Sequence[Domain | None], Sequence[Domain | None]]:
        """Where to try for free room, and where to try for room that has to be made. None is anywhere."""
        wishes, view = self._group.metadata.annotations, self._view
        required = wishes.required_topology
        # Once a member is placed, the filter and the score draw the rest to its domain.
        if not (required or wishes.preferred_topology) or self._gang.standing(view):
            return [None], [None]
        with view.trial() as trial:
            lift_holds(trial, self._members)
            wanted, must = (
                rank_domains(key, self._members, self._needed, view) if key else Domains([], [])
                for key in (wishes.preferred_topology, required)
            )
        if not required:
            return [*wanted.with_room, None], [None]
        self._obstacle = f"no one {clipped(printable(required), _LONGEST_LABEL_KEY)} has room for them."
        return [*wanted.with_room, *must.with_room], must.large_enough

    def _first(
        self, way: Callable[[Placing], Steps[Placement]], domains: Sequence[Domain | None]
    ) -> Steps[Placement | None]:
        for domain in domains:
            placement = yield from way(Placing(self._trial, self._members, self._needed, domain))
            self._wakes |= placement.wakes
            if len(placement.nodes) >= self._needed:
                return placement
            self._obstacle = self._obstacle or f"{len(placement.nodes)} fit. For the next, {placement.obstacle}"
        return None

    def _holds(self) -> Placement | None:
        """The soft holds that the gang has, if they are enough and would be good once the nodes are cleared."""
        view, nodes = self._view, {}
        for cycle in self._members:
            held = view.soft_holds.get(cycle.pod.uid)
            if held is not None and len(cycle.diagnose(view.nodes.rows_named(held.node_name)).curable_rows()):
                nodes[held.uid] = held.node_name
        return Placement(nodes) if len(nodes) >= self._needed else None

    def _preemption_under_way(self) -> Placement | None:
        """If the pods that are leaving the gang's nodes will make room for it, it evicts no more."""
        view = self._view
        holds = [(cycle, held) for cycle in self._members if (held := view.soft_holds.get(cycle.pod.uid))]
        rows = view.nodes.rows_named(*{held.node_name: None for _, held in holds})
        priority = self._members[0].pod.priority
        leaving = [pod for row in rows.tolist() for pod in view.pods_on(row) if pod.makes_way_for(priority)]
        leaving = [pod for pod in leaving if pod.uid not in view.immovable]
        if len(holds) < self._needed or not leaving:
            return None
        with view.trial() as trial:
            lift_holds(trial, self._members)
            for pod in leaving:
                trial.remove_pod(pod.uid)
            for cycle, held in holds:
                if not len(cycle.feasible(view.nodes.rows_named(held.node_name))):
                    return None
                trial.add_pod(held)
        return Placement({held.uid: held.node_name for _, held in holds}, leaving)

    def _waiting(self, placement: Placement, note: str) -> GroupPlan:
        gang, view = self._gang, self._view
        message = f"gang {gang} needs {self._needed} more member(s) at once, and {self._obstacle}"
        waiting = Waiting(UNSCHEDULABLE, f"{self._turns.steady(gang, message, view)} {note}".rstrip())
        retry_in = self._turns.next_look(gang, view)
        return GroupPlan(placement.nodes, waiting, tuple(placement.victims), frozenset(self._wakes), retry_in)


def _hardest_first(pod: Pod) -> tuple[int, ...]:
    amounts = pod.requests.amounts
    devices = sum(amount for name, amount in amounts.items() if is_extended(name))
    return -pod.priority, -devices, -amounts.get(CPU, 0), -amounts.get(MEMORY, 0)
