"""Puts an explanation together."""

from typing import Literal

from msgspec import field

from scheduler.analysis.answers import Answer
from scheduler.analysis.explain.causes import Causes, Group, Miss
from scheduler.analysis.explain.fixes import Fix, Fixes
from scheduler.analysis.explain.scores import Scoreboard, scoreboard
from scheduler.analysis.gaps import note_gaps
from scheduler.analysis.plan.outage import unbound
from scheduler.analysis.simulation import Simulation
from scheduler.analysis.trials import fitting, gang_with, place, plan_gang
from scheduler.engine.blocking import held_back
from scheduler.framework import Cycle, Diagnosis
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod

_NEAREST_MISSES = 3
_TRIED_PER_GROUP = 3


class Preempting(Answer):
    node: str
    victims: list[str]


class Gang(Answer):
    waiting_members: int
    starts: bool
    message: str | None


class Explanation(Answer):
    pod: str
    scheduler: str
    state: Literal["bound", "fits", "preempts", "unschedulable", "held back"]
    nodes: int
    feasible: int = 0
    node: str | None = None
    """Where it is, or would go."""
    message: str | None = None
    """What holds it back or rules out every node at once. For a bound pod, why its node would not do now."""
    gang: Gang | None = None
    groups: list[Group] = field(default_factory=list)
    nearest: list[Miss] = field(default_factory=list)
    preemption: Preempting | None = None
    preemption_note: str | None = None
    fixes: list[Fix] = field(default_factory=list)
    scores: Scoreboard | None = None


def explain(simulation: Simulation, name: str, namespace: str) -> Explanation:
    pod = _find(simulation, name, namespace)
    note_gaps(simulation, [pod])
    result = Explanation(pod.full_name, pod.scheduler_name, "unschedulable", len(simulation.view.nodes.rows))
    cycle = simulation.cycle(unbound(pod) if pod.node_name else pod)
    if pod.node_name:
        _explain_bound(result, cycle, pod.node_name)
    elif (blocked := held_back(pod, cycle.profile, cycle.view)) is not None:
        result.state, result.message = "held back", blocked.waiting.message
        _suggest(result, simulation, cycle, cycle.diagnose())
    elif members := gang_with(simulation, pod, list(simulation.view.pending.values())):
        _explain_gang(result, simulation, cycle, members)
    elif len(rows := fitting(simulation, cycle)):
        held = cycle.view.soft_holds.get(pod.uid)
        nominated = [row for row in cycle.view.nodes.rows_named(held.node_name if held else "") if row in rows]
        row = int(nominated[0]) if nominated else cycle.choose(rows)
        result.state, result.feasible, result.node = "fits", len(rows), cycle.view.nodes.names[row]
        result.scores = scoreboard(cycle, rows, row)
    else:
        diagnosis = cycle.diagnose()
        _suggest(result, simulation, cycle, diagnosis)
        remedy = simulation.finish(cycle.remedy(diagnosis))
        result.preemption_note = None if remedy.node else remedy.note.removeprefix("preemption: ") or None
        if remedy.node:
            result.state, result.node = "preempts", remedy.node
            result.preemption = Preempting(remedy.node, [victim.full_name for victim in remedy.victims])
    return result


def _find(simulation: Simulation, name: str, namespace: str) -> Pod:
    snapshot = simulation.snapshot
    snapshot.require(POD)
    if (pod := snapshot.get(POD, name, namespace)) is None:
        elsewhere = [each.namespace for each in snapshot.objects(POD) if each.name == name]
        hint = f". There is one in {elsewhere[0]}: add -n {elsewhere[0]}" if elsewhere else ""
        raise UserError(f"{snapshot.source} has no pod {name} in the namespace {namespace}{hint}")
    if not pod.node_name and (pod.terminating or pod.finished):
        raise UserError(f"the pod {pod.full_name} has ended or is being deleted, so it will never be placed")
    return pod


def _explain_bound(result: Explanation, cycle: Cycle, node: str) -> None:
    result.state, result.node = "bound", node
    rows, own = cycle.feasible(), cycle.view.nodes.rows_named(node)
    result.feasible = len(rows)
    if not len(own):
        result.message = "the node does not exist"
        return
    if own[0] not in rows:
        result.message = "; ".join(Causes(cycle, cycle.diagnose(own)).nearest(1)[0].details)
    result.scores = scoreboard(cycle, rows, int(own[0]))


def _explain_gang(result: Explanation, simulation: Simulation, cycle: Cycle, members: list[Pod]) -> None:
    plan = plan_gang(simulation, members)
    result.gang = Gang(len(members), plan.waiting is None, plan.waiting.message if plan.waiting else None)
    result.feasible = len(cycle.feasible())
    if (node := plan.nodes.get(cycle.pod.uid)) and (plan.waiting is None or plan.victims):
        result.state, result.node = "preempts" if plan.victims else "fits", node
        if plan.victims:
            result.preemption = Preempting(node, [victim.full_name for victim in plan.victims])
        return
    fixes = Fixes(simulation, cycle.pod)
    # What stops this pod shows only once the others have taken their room.
    with cycle.view.trial() as trial:
        for member in members[1:]:
            place(simulation, member, trial)
        if len(cycle.feasible()):
            return
        causes = _describe(result, cycle, cycle.diagnose())
        candidates = fixes.candidates(cycle, causes.promising_rows(_TRIED_PER_GROUP))
    result.fixes = fixes.checked([*candidates, *fixes.shares(cycle, members)])


def _suggest(result: Explanation, simulation: Simulation, cycle: Cycle, diagnosis: Diagnosis) -> None:
    result.feasible = len(cycle.feasible())
    causes = _describe(result, cycle, diagnosis)
    fixes = Fixes(simulation, cycle.pod)
    result.fixes = fixes.checked(fixes.candidates(cycle, causes.promising_rows(_TRIED_PER_GROUP)))


def _describe(result: Explanation, cycle: Cycle, diagnosis: Diagnosis) -> Causes:
    causes = Causes(cycle, diagnosis)
    if diagnosis.refusal:
        result.message = result.message or diagnosis.refusal
    elif not len(cycle.feasible()):
        result.groups, result.nearest = causes.groups(), causes.nearest(_NEAREST_MISSES)
    return causes
