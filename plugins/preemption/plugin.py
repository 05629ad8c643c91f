"""DefaultPreemption: finds the node where eviction does the least harm."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from plugins.preemption.dry_run import Candidate, Obstacle, by_harm
from plugins.preemption.reviewers import Bets, ask_reviewers, vetoed_rows
from plugins.preemption.search import Search
from plugins.preemption.shortlist import Shortlist, shortlist
from scheduler.framework import Arguments, Cycle, Diagnosis, PostFilter, Remedy, Steps, Trigger, Wake, settled
from scheduler.objects.kinds import DISRUPTION_BUDGET
from scheduler.objects.pod import Pod

Victims = Mapping[str, tuple[Pod, ...]]

_NOTHING: frozenset[Trigger] = frozenset()
_POD_WAKES: frozenset[Trigger] = frozenset({Wake.POD_READINESS, Wake.POD_RELABELLED})


class PreemptionArgs(Arguments, frozen=True):
    min_candidate_nodes_percentage: Annotated[int, Meta(ge=0, le=100)] = 10
    min_candidate_nodes_absolute: Annotated[int, Meta(ge=0)] = 100
    disruption_budgets: Literal["Respect", "BestEffort"] = "Respect"
    """BestEffort is kube-scheduler's rule: break a budget when there is no other way."""

    def __post_init__(self) -> None:
        if not (self.min_candidate_nodes_percentage or self.min_candidate_nodes_absolute):
            raise ValueError("minCandidateNodesPercentage and minCandidateNodesAbsolute cannot both be 0")


class DefaultPreemption(PostFilter):
    Args = PreemptionArgs
    args: PreemptionArgs
    watches = (DISRUPTION_BUDGET,)

    def __init__(self, args: PreemptionArgs | None = None) -> None:
        super().__init__(args)
        self.keeps_budgets = self.args.disruption_budgets == "Respect"
        self._bets = Bets()

    def post_filter_shape(self, pod: Pod) -> Hashable:
        return pod.may_preempt

    def post_filter(self, cycle: Cycle, diagnosis: Diagnosis) -> Steps[Remedy]:
        if not cycle.pod.may_preempt:
            return Remedy(note="preemption: not eligible due to preemptionPolicy=Never.", wakes=_NOTHING)
        search = Search(cycle, diagnosis, self.keeps_budgets)
        if (under_way := _under_way(cycle, search)) is not None:
            return _remedy(under_way)
        if cycle.reviews:
            return (yield from self._with_reviewers(cycle, diagnosis, search))
        best = yield from self._choose(cycle, search, shortlist(cycle, diagnosis))
        return _no_remedy(cycle, search.obstacles) if best is None else _remedy(best)

    def _with_reviewers(self, cycle: Cycle, diagnosis: Diagnosis, search: Search) -> Steps[Remedy]:
        """Nodes that they accept come first. Those that they doubt are tried until that has once been in vain."""
        vetoed = vetoed_rows(diagnosis)
        if (undecided := self._bets.undecided(cycle, vetoed)) is not None:
            node, seconds = undecided
            note = f"preemption: waiting for an extender to accept node {node}."
            return Remedy(node, note=note, wakes=_NOTHING, retry_in=seconds)
        hopeful = shortlist(cycle, diagnosis)
        if len(hopeful.rows):
            search.obstacles.add(Obstacle.UNKNOWN)
        roomy = [cycle.view.nodes.names[row] for row in hopeful.among(vetoed).rows[: self._enough(hopeful)].tolist()]
        accepted, doubtful = yield from ask_reviewers(cycle, np.setdiff1d(hopeful.rows, vetoed))
        best = yield from self._choose(cycle, search, hopeful.among(accepted))
        if best is None and self._bets.lost(cycle):
            return Remedy(note="preemption: an extender refused a node that was cleared, and accepts no other.")
        best = best or (yield from self._choose(cycle, search, hopeful.among(doubtful), roomy))
        if best is None:
            return _no_remedy(cycle, search.obstacles)
        self._bets.place(cycle, best)
        return _remedy(best)

    def _choose(
        self, cycle: Cycle, search: Search, hopeful: Shortlist, roomy: Sequence[str] = ()
    ) -> Steps[Candidate | None]:
        """On the `roomy` nodes the filters need nobody evicted, so they count only if a reviewer names victims."""
        found = {each.node: each for each in (yield from search.run(hopeful, self._enough(hopeful)))}
        if not (search.paused or cycle.reviews):
            return next(iter(found.values()), None)
        choices: Victims = {node: each.victims for node, each in found.items()} | dict.fromkeys(roomy, ())
        for plugin in cycle.reviews:
            choices = (yield from settled(plugin.review_victims(cycle.pod, choices, cycle.view))) if choices else {}
        if found:
            search.obstacles.add(Obstacle.UNKNOWN)
        # The cluster may have moved on, and a reviewer may have changed the victims.
        with cycle.own_room():
            dry_run = search.dry_run()
            confirmed = (
                candidate.with_crowding(found[node].harm.crowding if node in found else 0)
                for node, victims in choices.items()
                if (victims or node not in roomy) and (candidate := dry_run.confirm(node, victims))
            )
            return min(confirmed, key=by_harm, default=None) if cycle.reviews else next(confirmed, None)

    def _enough(self, hopeful: Shortlist) -> int:
        share = len(hopeful.rows) * self.args.min_candidate_nodes_percentage // 100
        return max(self.args.min_candidate_nodes_absolute, share, 1)


def _under_way(cycle: Cycle, search: Search) -> Candidate | None:
    """If the pods already leaving its nominated node will make room, the pod evicts no more."""
    view = cycle.view
    if (held := view.soft_holds.get(cycle.pod.uid)) is None:
        return None
    neighbours = view.pods_on(view.nodes.row_of(held.node_name))
    leaving = [pod for pod in neighbours if pod.makes_way_for(held.priority) and pod.uid not in view.immovable]
    with cycle.own_room():
        return search.dry_run().confirm(held.node_name, leaving) if leaving else None


def _remedy(candidate: Candidate) -> Remedy:
    note = f"preemption: waiting for pods to leave node {candidate.node}."
    # With no victims, the room came free during a pause.
    return Remedy(candidate.node, candidate.victims, note, _NOTHING, retry_in=None if candidate.victims else 0)


def _no_remedy(cycle: Cycle, obstacles: set[Obstacle]) -> Remedy:
    # Evictions can trip a filter that the pod passes now, as when its only companion is among the victims.
    wakes = cycle.filter_triggers() if obstacles else _NOTHING
    if Obstacle.BUDGET in obstacles:
        note = "no room can be made within PodDisruptionBudgets"
        wakes |= _POD_WAKES | {DISRUPTION_BUDGET}
    elif Obstacle.IMMOVABLE in obstacles:
        note = "no room can be made without pods that are stuck Terminating, or whose eviction failed"
        wakes |= _POD_WAKES
    else:
        note = "evicting pods of a lower priority would not help"
    return Remedy(note=f"preemption: {note}.", wakes=None if Obstacle.UNKNOWN in obstacles else wakes)
