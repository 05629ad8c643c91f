"""Which domains of a node label, such as racks, are worth trying for a gang."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scheduler.framework import Cycle, Rows, Scores, View
from scheduler.objects.resources import PODS, Requests


class Domain(NamedTuple):
    key: str
    value: str

    def rows(self, view: View) -> Rows:
        rows = view.nodes.rows
        return rows[view.nodes.label(self.key).among([self.value], rows)]


class Domains(NamedTuple):
    with_room: list[Domain]
    """Those that may have room now: first the ones with room for every member, and then the tightest first."""
    large_enough: list[Domain]
    """Those that may have room if other pods leave, the emptiest first."""


def rank_domains(key: str, members: Sequence[Cycle], needed: int, view: View) -> Domains:
    """Judged by resources alone, so it errs toward hope. A trial settles it."""
    column = view.nodes.label(key)
    sizes = Counter(cycle.pod.requests for cycle in members)
    fit_now, fit_ever, slots = np.zeros((3, len(column.values)))  # By domain.
    for requests, count in sizes.items():
        free = column.totals(_slots(requests, view, empty=False))
        fit_now += np.minimum(free, count)
        fit_ever += np.minimum(column.totals(_slots(requests, view, empty=True)), count)
        slots += free * count
    shuffled = list(range(1, len(column.values)))
    members[0].random.shuffle(shuffled)
    codes = np.array(shuffled, dtype=np.intp)
    tightest = codes[np.lexsort((slots[codes], -fit_now[codes]))]
    emptiest = codes[np.argsort(-slots[codes], kind="stable")]

    def named(chosen: Rows) -> list[Domain]:
        return [Domain(key, str(column.values[code])) for code in chosen.tolist()]

    return Domains(named(tightest[fit_now[tightest] >= needed]), named(emptiest[fit_ever[emptiest] >= needed]))


def _slots(requests: Requests, view: View, empty: bool) -> Scores:
    """How many such pods each row has room for."""
    allocatable, requested = view.nodes.allocatable, view.nodes.requested
    slots = np.full(len(view.nodes), np.inf)
    for resource, amount in (*requests.amounts.items(), (PODS, 1)):
        # One that no node has may be an extender's business.
        if resource == PODS or resource in allocatable.names():
            room = allocatable[resource] if empty else allocatable[resource] - requested[resource]
            slots = np.minimum(slots, np.maximum(room, 0) // amount)
    return slots
