"""Dry runs down a shortlist, until no node that is left is likely to do less harm."""

from functools import partial

from plugins.preemption.dry_run import Candidate, DryRun, Obstacle, by_harm
from plugins.preemption.shortlist import Shortlist
from scheduler.framework import Change, Cycle, Diagnosis, Pause, Steps
from scheduler.objects.kinds import POD

_NODES_BETWEEN_PAUSES = 16


class Search:
    def __init__(self, cycle: Cycle, diagnosis: Diagnosis, keep_budgets: bool) -> None:
        self.obstacles: set[Obstacle] = set()
        self.dry_run = partial(DryRun, cycle, keep_budgets, self.obstacles)
        self.paused = False
        self._cycle = cycle
        shapes = {plugin.name: (plugin, shape) for plugin, shape in cycle.shapes}
        self._rules = [
            (*shapes[plugin.name], set(diagnosis.rows[mask].tolist()))
            for plugin, reason, mask in diagnosis.findings
            if reason.eviction_may_help and not reason.resource and plugin.name in shapes
        ]
        """Each filter that objects for a reason other than room, with its shape and the rows."""

    def run(self, hopeful: Shortlist, enough: int) -> Steps[list[Candidate]]:
        """Gives the candidates, best first."""
        cycle, count = self._cycle, len(hopeful.rows)
        # Where there are few nodes all are tried, so that the last tie-breaks are exact. Reviewers want a choice.
        stop_early = count > _NODES_BETWEEN_PAUSES and not cycle.reviews
        candidates: list[Candidate] = []
        best: Candidate | None = None
        for start in range(0, count, _NODES_BETWEEN_PAUSES):
            if start:
                self.paused = True
                yield Pause()
            with cycle.own_room():
                dry_run = self.dry_run()
                for place in range(start, min(start + _NODES_BETWEEN_PAUSES, count)):
                    if best is not None and not (best.harm.budgets_broken or best.harm.groups_broken):
                        least = hopeful.top_priority[place], hopeful.crowding[place], hopeful.victims[place]
                        unbeatable = (best.harm.top_priority, best.harm.crowding, best.harm.victims) <= least
                        if len(candidates) >= enough or (stop_early and unbeatable):
                            return sorted(candidates, key=by_harm)
                    row = int(hopeful.rows[place])
                    if self._is_worth_trying(row, dry_run) and (found := dry_run.on(row)) is not None:
                        candidates.append(found.with_crowding(float(hopeful.crowding[place])))
                        best = min(best or candidates[-1], candidates[-1], key=by_harm)
        return sorted(candidates, key=by_harm)

    def _is_worth_trying(self, row: int, dry_run: DryRun) -> bool:
        """Only if each rule that objects to the node has something against a pod there that could go."""
        view = self._cycle.view
        rules = [(plugin, shape) for plugin, shape, rows in self._rules if row in rows]
        departures = [Change(POD, pod, None) for pod in dry_run.lower_on(row)] if rules else []
        return bool(view.nodes.live[row]) and all(
            any(plugin.could_help(shape, departure, view) for departure in departures) for plugin, shape in rules
        )
