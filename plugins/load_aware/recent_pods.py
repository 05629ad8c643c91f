"""The load of pods that are too new to show fully in the figures."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scheduler.framework import Scores, Tracker, View
from scheduler.objects.pod import Pod

Estimate = tuple[float, ...]
"""An amount of each resource."""


@dataclass(slots=True)
class _Arrival:
    at: float
    row: int
    estimate: Estimate
    unseen: float = 1.0
    """The share of the estimate that the figures do not yet show."""


class RecentPods(Tracker):
    """Each plugin has a subclass, since each estimates in its own way."""

    resource_count: int
    estimate: Callable[[Pod], Estimate]

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._recent: dict[str, _Arrival] = {}
        self._totals = np.zeros((self.resource_count, 0))
        # A pod leaves and joins again when it changes, and in trials. That must not make it new.
        self._away: dict[str, _Arrival | None] = {uid: None for uid in view.pods if uid not in view.pending}

    @property
    def totals(self) -> Scores:
        """Axes: resource, row."""
        if extra := len(self.view.nodes) - self._totals.shape[1]:
            self._totals = np.pad(self._totals, ((0, 0), (0, extra)))
        return self._totals

    def update(self, pod: Pod, row: int, delta: int) -> None:
        if delta < 0:
            arrival = self._away[pod.uid] = self._recent.pop(pod.uid, None)
        elif pod.uid not in self._away:
            arrival = self._recent[pod.uid] = _Arrival(self.view.now(), row, self.estimate(pod))
        elif (arrival := self._away.pop(pod.uid)) is not None:
            arrival.row = row
            self._recent[pod.uid] = arrival
        if arrival is not None:
            self.totals[:, row] += np.multiply(arrival.estimate, delta * arrival.unseen)

    def fade(self, shown_until: float, window: float) -> None:
        """A mean over `window` shows a pod in proportion to the time that it had run by `shown_until`."""
        self._away.clear()
        for uid, arrival in self._recent.items():
            if uid in self.view.pending:
                arrival.at = self.view.now()  # It only holds room, and is not running yet.
            arrival.unseen = min(1.0, 1 - (shown_until - arrival.at) / window)
        self._recent = {uid: arrival for uid, arrival in self._recent.items() if arrival.unseen > 0}
        rows = np.array([arrival.row for arrival in self._recent.values()], dtype=np.intp)
        for resource, totals in enumerate(self.totals):
            unseen = [arrival.estimate[resource] * arrival.unseen for arrival in self._recent.values()]
            totals[:] = np.bincount(rows, unseen, len(totals))
