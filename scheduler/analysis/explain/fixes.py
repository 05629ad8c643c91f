"""The smallest changes that would place a pod. Each is tried on the scheduler before it is offered."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from scheduler.analysis.admission import Admission
from scheduler.analysis.answers import Answer
from scheduler.analysis.explain.edits import Edit, Operation, edits_for, lowering, patch_of, patched, ungating
from scheduler.analysis.simulation import Simulation
from scheduler.analysis.trials import fitting, gang_with, plan_gang
from scheduler.framework import Amounts, Cycle, Rows, Trial
from scheduler.objects.kinds import NODE, POD
from scheduler.objects.pod import Pod

_MOST_FIXES = 3
_MOST_NODES_TRIED = 40
_MOST_GANG_TRIES = 6
_CORDON_TAINT = "node.kubernetes.io/unschedulable"


class Fix(Answer):
    changes: list[str]
    """All of them together."""
    nodes: int
    """How many nodes the pod would then fit on."""
    node: str
    patch: list[Operation]
    """A JSON patch of the pod, and of the members of its gang that ask for the same."""
    uncordon: str | None = None


class Fixes:
    def __init__(self, simulation: Simulation, pod: Pod) -> None:
        self._simulation = simulation
        self._pod = pod
        self._manifest = simulation.snapshot.manifest(POD, pod.name, pod.namespace)
        self._admission = Admission(simulation.snapshot)
        self._always = ungating(self._manifest)

    def candidates(self, cycle: Cycle, rows: Rows) -> list[list[Edit]]:
        """For each of the rows that some edits open, those that are needed."""
        found: dict[tuple[str, ...], list[Edit]] = {}
        for row in rows[:_MOST_NODES_TRIED].tolist():
            edits = edits_for(cycle, self._manifest, row, self._admission)
            if not self._opens(edits, row):
                continue
            for edit in sorted(edits, key=lambda edit: -edit.cost):
                if self._opens(fewer := [each for each in edits if each is not edit], row):
                    edits = fewer
            found[tuple(edit.text for edit in edits)] = [*self._always, *edits]
        return list(filter(None, found.values()))

    def shares(self, cycle: Cycle, members: Sequence[Pod]) -> list[list[Edit]]:
        """For each resource, lowering it just so far that the free room goes round the members of a gang."""
        found = []
        with cycle.view.trial() as trial:
            for member in members:
                trial.remove_pod(member.uid)
            diagnosis = cycle.diagnose()
            for resource, wanted in cycle.pod.requests.amounts.items():
                others = [finding.mask for finding in diagnosis.findings if finding.reason.resource != resource]
                rows = diagnosis.rows[~np.any(others, axis=0)] if others else diagnosis.rows
                share = _largest_share(-cycle.view.nodes.shortfall(resource, 0, rows), len(members), wanted)
                found.append(lowering(cycle, self._manifest, resource, share, self._admission))
        return list(filter(None, found))

    def checked(self, candidates: Sequence[list[Edit]]) -> list[Fix]:
        """The smallest first. Leaves out any that only does more of what an earlier one does."""
        fixes: list[Fix] = []
        touched: list[set[str]] = []
        for tried, edits in enumerate(sorted(candidates, key=lambda edits: (len(edits), sum(e.cost for e in edits)))):
            subjects = {edit.subject or edit.text for edit in edits}
            if len(fixes) == _MOST_FIXES or (tried >= _MOST_GANG_TRIES and self._members(self._pod)):
                break
            if not any(earlier <= subjects for earlier in touched) and (fix := self._check(edits)) is not None:
                fixes.append(fix)
                touched.append(subjects)
        return fixes

    def _opens(self, edits: list[Edit], row: int) -> bool:
        with self._simulation.view.trial() as trial:
            cycle = self._simulation.cycle(self._apply([*self._always, *edits], trial))
            return bool(len(cycle.feasible(np.array([row]))))

    def _check(self, edits: list[Edit]) -> Fix | None:
        simulation, patch = self._simulation, patch_of(edits, self._manifest)
        with simulation.view.trial() as trial:
            cycle = simulation.cycle(self._apply(edits, trial))
            rows = fitting(simulation, cycle)
            if not len(rows):
                return None
            node = cycle.view.nodes.names[cycle.choose(rows)]
            if members := self._members(cycle.pod):
                gang = plan_gang(simulation, [cycle.pod, *(self._alike(member, patch) for member in members[1:])])
                if gang.waiting is not None or cycle.pod.uid not in gang.nodes:
                    return None
                node = gang.nodes[cycle.pod.uid]
        uncordon = next((edit.uncordon for edit in edits if edit.uncordon), None)
        return Fix([edit.text for edit in edits], len(rows), node, patch, uncordon)

    def _members(self, pod: Pod) -> list[Pod]:
        return gang_with(self._simulation, pod, list(self._simulation.view.pending.values()))

    def _alike(self, member: Pod, patch: list[Operation]) -> Pod:
        if member.requests != self._pod.requests:
            return member
        try:
            return POD.convert(patched(self._simulation.snapshot.manifest(POD, member.name, member.namespace), patch))
        except LookupError:
            return member

    def _apply(self, edits: list[Edit], trial: Trial) -> Pod:
        for edit in edits:
            if node := self._simulation.view.objects(NODE).get(edit.uncordon):
                taints = tuple(taint for taint in node.taints if taint.key != _CORDON_TAINT)
                trial.put(NODE, replace(node, cordoned=False, taints=taints))
        return POD.convert(patched(self._manifest, patch_of(edits, self._manifest)))


def _largest_share(free: Amounts, takers: int, most: int) -> int:
    return bisect_left(range(1, most + 1), True, key=lambda share: int((free.clip(0) // share).sum()) < takers)
