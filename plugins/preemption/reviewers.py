"""What a reviewer, such as an extender, can tell preemption.

It judges a node with the victims still on it. So when it rejects one and says that eviction may help, it may want what
they hold, or never take the pod there. Only evicting them shows which, and each pod may lose that bet once.
"""

from typing import NamedTuple

import numpy as np

from plugins.preemption.dry_run import Candidate
from scheduler.framework import Cycle, Diagnosis, Review, Rows, Steps

# A reviewer's own watch may show the victims gone a little later than ours.
_CATCH_UP_SECONDS = 10.0


class Verdicts(NamedTuple):
    accepted: Rows
    doubtful: Rows
    """Rejected, though eviction may help."""


def ask_reviewers(cycle: Cycle, rows: Rows) -> Steps[Verdicts]:
    nodes = cycle.view.nodes
    names = [nodes.names[row] for row in rows.tolist()]
    doubted: set[str] = set()
    for plugin in cycle.reviews:
        if names:
            rejected = (yield from plugin.review(cycle.pod, names, cycle.view)).rejected
            doubted.update(rejected)
            names = [name for name in names if name not in rejected or rejected[name].eviction_may_help]
    accepted = nodes.rows_named(*(name for name in names if name not in doubted))
    return Verdicts(accepted, nodes.rows_named(*doubted.intersection(names)))


def vetoed_rows(diagnosis: Diagnosis) -> Rows:
    """Those that pass every filter, and that a reviewer has rejected."""
    masks = [finding.mask for finding in diagnosis.findings if isinstance(finding.plugin, Review)]
    return diagnosis.rows[np.any(masks, axis=0)] if masks else diagnosis.rows[:0]


class Bets:
    """The last preemption of each waiting pod that has reviewers."""

    def __init__(self) -> None:
        self._placed: dict[str, Candidate] = {}
        self._refused_at: dict[str, float] = {}

    def place(self, cycle: Cycle, candidate: Candidate) -> None:
        pending = cycle.view.pending
        self._placed = {uid: bet for uid, bet in self._placed.items() if uid in pending} | {cycle.pod.uid: candidate}
        self._refused_at = {uid: time for uid, time in self._refused_at.items() if uid in pending}

    def undecided(self, cycle: Cycle, vetoed: Rows) -> tuple[str, float] | None:
        """If the node that was cleared for the pod has only just been refused: its name, and how long to keep it."""
        view, uid = cycle.view, cycle.pod.uid
        bet = self._placed.get(uid)
        if bet is None or any(victim.uid in view.pods for victim in bet.victims):
            return None
        if not np.isin(view.nodes.rows_named(bet.node), vetoed).any():
            return None
        left = self._refused_at.setdefault(uid, view.now()) + _CATCH_UP_SECONDS - view.now()
        return (bet.node, left) if left > 0 else None

    def lost(self, cycle: Cycle) -> bool:
        return cycle.pod.uid in self._refused_at
