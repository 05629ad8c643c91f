"""The steps of an attempt, taken on trial so that they can be undone."""

from collections.abc import Sequence

from scheduler.analysis.simulation import Simulation
from scheduler.engine.blocking import held_back
from scheduler.framework import CallError, Cycle, GroupPlan, Rows, Trial
from scheduler.objects.pod import Pod


def fitting(simulation: Simulation, cycle: Cycle) -> Rows:
    """The rows that the pod could go on, taken by itself."""
    if held_back(cycle.pod, cycle.profile, cycle.view) is not None:
        return cycle.view.nodes.rows[:0]
    try:
        return simulation.finish(cycle.approved())
    except CallError:
        return cycle.feasible()  # The simulation has noted that a reviewer went unasked.


def put_on(cycle: Cycle, row: int, trial: Trial) -> bool:
    trial.on_undo(cycle.unreserve)
    reserved = cycle.reserve(row)
    if not isinstance(reserved, str):
        trial.add_pod(cycle.pod, cycle.view.nodes.names[row], reserved)
    return not isinstance(reserved, str)


def place(simulation: Simulation, pod: Pod, trial: Trial) -> str | None:
    """Put a pod on the node that the scheduler would choose, with no preemption."""
    cycle = simulation.cycle(pod)
    rows = fitting(simulation, cycle)
    if len(rows) and put_on(cycle, row := cycle.choose(rows), trial):
        return cycle.view.nodes.names[row]
    return None


def undo(trial: Trial) -> None:
    """For a trial that outlives any one `with` block."""
    with trial:
        pass


def why_not(cycle: Cycle) -> str:
    blocked = held_back(cycle.pod, cycle.profile, cycle.view)
    return blocked.waiting.message if blocked else cycle.diagnose().message()


def gang_with(simulation: Simulation, pod: Pod, others: Sequence[Pod]) -> list[Pod]:
    """The pod and those of the others that must start with it. Empty if it is placed by itself."""
    profile, view = simulation.profile_for(pod), simulation.view
    for plugin in profile.groups:
        if (group := plugin.group_of(pod)) is not None and plugin.missing(group, pod, view) > 0:
            fellows = (other for other in others if other.uid != pod.uid and plugin.group_of(other) == group)
            return [pod, *(other for other in fellows if held_back(other, profile, view) is None)]
    return []


def plan_gang(simulation: Simulation, members: Sequence[Pod]) -> GroupPlan:
    cycle = simulation.cycle(members[0])
    plugin, group = next((each, key) for each in cycle.profile.groups if (key := each.group_of(cycle.pod)) is not None)
    return simulation.finish(plugin.place_group(group, [cycle.of(member) for member in members]))
