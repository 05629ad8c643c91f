"""Which nodes are worth a dry run, likeliest first, judged on whole columns."""

import math
from typing import NamedTuple

import numpy as np

from scheduler.framework import Cycle, Diagnosis, ResourceColumns, Rows, Scores, Tier, Tracker, View
from scheduler.objects.pod import Pod
from scheduler.objects.resources import PODS

ALREADY_LEAVING = -math.inf
"""The level of pods that are terminating, or being preempted. Counting on their room costs nothing more."""


class RequestsByPriority(Tracker):
    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._levels: dict[tuple[float, float], ResourceColumns] = {}
        """By what it costs to take the room, and the priority that a preemptor must exceed."""

    def update(self, pod: Pod, row: int, delta: int) -> None:
        priority = ALREADY_LEAVING if pod.preempted else pod.priority
        key = ALREADY_LEAVING if pod.terminating else priority, priority
        if key not in self._levels:
            self._levels[key] = ResourceColumns()
        columns = self._levels[key]
        columns.grow(len(self.view.nodes))
        columns.add(row, pod.requests.charges, delta)
        if not columns.names():
            del self._levels[key]

    def below(self, priority: int) -> list[tuple[float, ResourceColumns]]:
        levels = [(key[0], self._levels[key]) for key in sorted(self._levels) if key[1] < priority]
        for _, columns in levels:
            columns.grow(len(self.view.nodes))
        return levels


class Shortlist(NamedTuple):
    rows: Rows
    top_priority: Scores
    """For each row, the least that the highest victim's priority can be."""
    crowding: Scores
    """For each row, how badly it would spread the pod's service."""
    victims: Scores
    """For each row, a guess at the number of victims."""

    def among(self, rows: Rows) -> "Shortlist":
        kept = np.isin(self.rows, rows)
        return Shortlist(self.rows[kept], self.top_priority[kept], self.crowding[kept], self.victims[kept])


def shortlist(cycle: Cycle, diagnosis: Diagnosis) -> Shortlist:
    """Leaves out the nodes that would lack room even with every lower priority gone."""
    view, charges = cycle.view, cycle.pod.requests.charges
    rows = diagnosis.curable_rows()
    top_priority = np.full(len(rows), math.inf)
    victims = np.zeros(len(rows))
    with cycle.own_room():
        levels = view.tracker(RequestsByPriority).below(cycle.pod.priority)
        short = {name: view.nodes.shortfall(name, charges[name], rows) for name in diagnosis.short_resources if levels}
        freed = {name: np.zeros(len(rows)) for name in (*short, PODS)}
        for level, columns in levels:
            for name, total in freed.items():
                total += columns[name][rows]
            settled_here = (top_priority == math.inf) & (freed[PODS] > 0)
            share = np.zeros(len(rows))  # Of the freed room, the part that is needed.
            for name, amount in short.items():
                settled_here &= freed[name] >= amount
                share = np.maximum(share, amount / np.maximum(freed[name], 1))
            top_priority[settled_here] = level
            if level != ALREADY_LEAVING:
                victims[settled_here] = np.maximum(np.ceil(share * freed[PODS]), 1)[settled_here]
        hopeful = np.flatnonzero(top_priority < math.inf)
        # Start anywhere, so that no node is favoured by its place.
        hopeful = np.roll(hopeful, cycle.random.randrange(len(hopeful) or 1))
        rows, top_priority, victims = rows[hopeful], top_priority[hopeful], victims[hopeful]
        crowding = _crowding(cycle, rows)
    order = np.lexsort((victims, crowding, top_priority))
    return Shortlist(rows[order], top_priority[order], crowding[order], victims[order])


def _crowding(cycle: Cycle, rows: Rows) -> Scores:
    """A nominated node is taken unscored, so this is the only say that the spreading tier gets."""
    crowding = np.zeros(len(rows))
    for plugin, weight in cycle.profile.weights.items() if len(rows) else ():
        if plugin.tier is Tier.SPREADING and (shape := plugin.pre_score(cycle.pod, cycle.view)) is not None:
            crowding -= weight * plugin.normalize(plugin.score(shape, cycle.view, rows))
    return crowding
