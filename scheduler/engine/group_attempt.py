"""One attempt to place a group's waiting members as a whole."""

from scheduler.engine.binding import Binding
from scheduler.engine.blocking import held_back, unconditionally
from scheduler.engine.changes import same_to_plugins
from scheduler.engine.entry import Blocked, Entry, Membership
from scheduler.engine.eviction import preempt
from scheduler.engine.group_start import GroupStart
from scheduler.engine.outcome import Outcome
from scheduler.engine.tasks import Task
from scheduler.framework import Cycle, GroupPlan, Steps
from scheduler.objects.pod import Waiting


class GroupAttempt:
    """It runs as the attempt of whichever member the queue gave out, and draws in the others wherever they wait."""

    def __init__(self, outcome: Outcome, group: Membership) -> None:
        self._outcome = outcome
        self._state = outcome.state
        self._group = group

    def run(self) -> Steps[None]:
        state, outcome, group = self._state, self._outcome, self._group
        if state.queue.wait_with_group(outcome.entry, group) or not outcome.enter_slow_lane():
            return
        outcome.enter("Filter")
        cycles = {entry: Cycle(entry.profile, entry.pod, state.cluster, state.random) for entry in self._members()}
        plan = yield from group.plugin.place_group(group.key, list(cycles.values()))
        # The plugin may have waited, so take only the members that are still as it saw them.
        members = self._members()
        planned = {
            entry: cycles[entry]
            for entry in members
            if entry in cycles and entry.pod.uid in plan.nodes and same_to_plugins(entry.pod, cycles[entry].pod)
        }
        if plan.waiting is None:
            self._start(plan, members, planned)
        elif len(planned) < len(plan.nodes) or members != list(cycles):
            state.queue.activate(outcome.entry, "PodUpdate")
        else:
            self._wait(plan, plan.waiting, members)

    def _members(self) -> list[Entry]:
        """One whose Binding has succeeded stays queued until the watch shows it, and is not among them."""
        state = self._state
        idle = (entry for entry in state.queue.members(self._group) if entry.task is None)
        others = (entry for entry in idle if not state.holds_firmly(entry.pod.uid))
        ready = (entry for entry in others if held_back(entry.pod, entry.profile, state.cluster) is None)
        return [self._outcome.entry, *ready]

    def _start(self, plan: GroupPlan, members: list[Entry], planned: dict[Entry, Cycle]) -> None:
        state, view = self._state, self._state.cluster
        waited = self._outcome.waited
        for entry in members:
            state.nominate(entry.pod, "")
        start = GroupStart(state, self._group, members)
        by_uid = {entry.pod.uid: entry for entry in planned}
        # Each member's own task takes over from here, this one's too.
        try:
            for entry in (by_uid[uid] for uid in plan.nodes if uid in by_uid):
                rows = view.nodes.rows_named(plan.nodes[entry.pod.uid])
                if len(planned[entry].feasible(rows) if waited else rows):
                    start.add(Binding(Outcome(state, entry), planned[entry]), int(rows[0]))
        finally:
            state.tasks.run(Task(start.run()))

    def _wait(self, plan: GroupPlan, waiting: Waiting, members: list[Entry]) -> None:
        state = self._state
        for entry in members:
            node = plan.nodes.get(entry.pod.uid, "")
            if state.held_node(entry.pod.uid) != node:
                state.nominate(entry.pod, node)
        cause, triggers = self._group.plugin.name, unconditionally(plan.wakes)
        blocked = Blocked(waiting, cause, triggers, shows_hold=bool(plan.victims), retry_in=plan.retry_in)
        self._outcome.victims = sum(not victim.preempted for victim in plan.victims) or None
        self._outcome.parked(self._group, blocked, along=members[1:])
        preempt(state, members, plan.victims)
