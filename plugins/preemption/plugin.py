"""DefaultPreemption: finds the node where eviction does the least harm."""

from collections.abc import Hashable, Mapping
from typing import Annotated, Literal

from msgspec import Meta

from plugins.preemption.dry_run import Candidate, DryRun
from plugins.preemption.shortlist import Shortlist, shortlist
from scheduler.framework import Arguments, Cycle, Diagnosis, Pause, PostFilter, Remedy, Steps, Trigger, Wake, settled
from scheduler.objects.kinds import DISRUPTION_BUDGET
from scheduler.objects.pod import Pod

_NODES_BETWEEN_PAUSES = 16
_NOTHING: frozenset[Trigger] = frozenset()
_BUDGET_WAKES: frozenset[Trigger] = frozenset({DISRUPTION_BUDGET, Wake.POD_READINESS, Wake.POD_RELABELLED})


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

    def post_filter_shape(self, pod: Pod) -> Hashable:
        return pod.may_preempt

    def post_filter(self, cycle: Cycle, diagnosis: Diagnosis) -> Steps[Remedy]:
        if not cycle.pod.may_preempt:
            return Remedy(note="preemption: not eligible due to preemptionPolicy=Never.", wakes=_NOTHING)
        if (under_way := self._under_way(cycle)) is not None:
            return _remedy(under_way)
        hopeful = shortlist(cycle, diagnosis)
        reviews = cycle.reviews
        candidates, stopped_by_budget = yield from self._search(cycle, hopeful, stop_early=not reviews)
        choices: Mapping[str, tuple[Pod, ...]] = {each.node: each.victims for each in candidates}
        for plugin in reviews:
            choices = (yield from settled(plugin.review_victims(cycle.pod, choices, cycle.view))) if choices else {}
        # The search may have paused, and a reviewer may have changed the victims.
        with cycle.own_room():
            dry_run = self._dry_run(cycle)
            confirmed = filter(None, (dry_run.confirm(node, victims) for node, victims in choices.items()))
            best = min(confirmed, key=lambda each: each.harm, default=None) if reviews else next(confirmed, None)
        if best is not None:
            return _remedy(best)
        if stopped_by_budget or dry_run.stopped_by_budget:
            return Remedy(note="preemption: no room can be made within PodDisruptionBudgets.", wakes=_BUDGET_WAKES)
        # Evictions can trip a filter that the pod passes now, as when its only companion is among the victims.
        wakes = cycle.filter_triggers() if len(hopeful.rows) else _NOTHING
        return Remedy(note="preemption: evicting pods of a lower priority would not help.", wakes=wakes)

    def _under_way(self, cycle: Cycle) -> Candidate | None:
        """If the pods already leaving its nominated node will make room, the pod evicts no more."""
        view = cycle.view
        if (held := view.soft_holds.get(cycle.pod.uid)) is None:
            return None
        neighbours = view.pods_on(view.nodes.row_of(held.node_name))
        leaving = [pod for pod in neighbours if pod.makes_way_for(held.priority)]
        with cycle.own_room():
            return self._dry_run(cycle).confirm(held.node_name, leaving) if leaving else None

    def _search(self, cycle: Cycle, hopeful: Shortlist, stop_early: bool) -> Steps[tuple[list[Candidate], bool]]:
        """Dry runs, in the shortlist's order. Gives the candidates, best first, and whether a budget was in the way."""
        count = len(hopeful.rows)
        enough = max(self.args.min_candidate_nodes_absolute, count * self.args.min_candidate_nodes_percentage // 100)
        # Where there are few nodes all are tried, so that the last tie-breaks are exact.
        stop_early = stop_early and count > _NODES_BETWEEN_PAUSES
        candidates: list[Candidate] = []
        best: Candidate | None = None
        stopped_by_budget = False
        for start in range(0, count, _NODES_BETWEEN_PAUSES):
            if start:
                yield Pause()
            with cycle.own_room():
                dry_run = self._dry_run(cycle)
                for place in range(start, min(start + _NODES_BETWEEN_PAUSES, count)):
                    if best is not None and not (best.harm.budgets_broken or best.harm.groups_broken):
                        unbeatable = best.harm[2:4] <= (hopeful.top_priority[place], hopeful.victims[place])
                        if len(candidates) >= enough or (stop_early and unbeatable):
                            return sorted(candidates, key=lambda each: each.harm), False
                    row = int(hopeful.rows[place])
                    if cycle.view.nodes.live[row] and (found := dry_run.on(row)) is not None:
                        candidates.append(found)
                        best = found if best is None or found.harm < best.harm else best
                stopped_by_budget |= dry_run.stopped_by_budget
        return sorted(candidates, key=lambda each: each.harm), stopped_by_budget

    def _dry_run(self, cycle: Cycle) -> DryRun:
        return DryRun(cycle, keep_budgets=self.args.disruption_budgets == "Respect")


def _remedy(candidate: Candidate) -> Remedy:
    note = f"preemption: waiting for pods to leave node {candidate.node}."
    return Remedy(candidate.node, candidate.victims, note, _NOTHING)
