"""The fewest and least important pods whose eviction lets a pod onto one node, by every filter."""

import math
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from plugins.preemption.allowances import Allowances
from plugins.preemption.shortlist import ALREADY_LEAVING
from scheduler.framework import Cycle
from scheduler.objects.pod import Pod


class Harm(NamedTuple):
    """Compared field by field. From `top_priority` on, and but for `crowding`, this is kube-scheduler's order."""

    budgets_broken: int
    groups_broken: int
    top_priority: float
    crowding: float
    victims: int
    priority_sum: int
    seniority: float
    """Of the longest-running victim of the top priority."""


class Obstacle(Enum):
    FILTER = auto()
    BUDGET = auto()
    IMMOVABLE = auto()
    UNKNOWN = auto()
    """A reviewer, or something that happened during a wait. Any change may remove it."""


class Candidate(NamedTuple):
    harm: Harm
    node: str
    victims: tuple[Pod, ...]

    def with_crowding(self, crowding: float) -> "Candidate":
        return self._replace(harm=self.harm._replace(crowding=crowding))


def by_harm(candidate: Candidate) -> Harm:
    return candidate.harm


class DryRun:
    """Use it inside `cycle.own_room()`, and not across a wait."""

    def __init__(self, cycle: Cycle, keep_budgets: bool, obstacles: set[Obstacle]) -> None:
        """It adds to `obstacles` whatever it finds in the way."""
        self._cycle = cycle
        self._keep_budgets = keep_budgets
        self._allowances = Allowances(cycle)
        self._obstacles = obstacles

    def lower_on(self, row: int) -> list[Pod]:
        return list(filter(self._is_lower, self._cycle.view.pods_on(row)))

    def on(self, row: int) -> Candidate | None:
        allowances, view = self._allowances, self._cycle.view
        lower = self._without(Obstacle.IMMOVABLE, self.lower_on(row), lambda pod: pod.uid in view.immovable)
        if self._keep_budgets:
            lower = self._without(Obstacle.BUDGET, lower, allowances.untouchable)
        lower.sort(key=_importance)
        over = allowances.overdraft(lower)
        first = self._try(row, {pod.uid: pod for pod in (*over.budgets, *over.groups, *lower)}.values())
        if first is None or not (first.harm.budgets_broken or first.harm.groups_broken):
            return first
        # Sparing by importance overdrew an allowance. Sparing all the protected pods first may not.
        second = self._try(row, sorted(lower, key=lambda pod: not allowances.protects(pod)))
        return self._if_allowed(min(first, second or first, key=lambda candidate: candidate.harm))

    def confirm(self, node: str, victims: Iterable[Pod]) -> Candidate | None:
        """Check an earlier choice, or somebody else's, against the cluster as it is now."""
        cycle, view = self._cycle, self._cycle.view
        present = [view.pods[victim.uid] for victim in victims if victim.uid in view.pods]
        if not all(map(self._is_lower, present)) or any(pod.uid in view.immovable for pod in present):
            return None
        candidate = self._candidate(node, present)
        with view.trial() as trial:
            for pod in present:
                trial.remove_pod(pod.uid)
            fits = len(cycle.feasible(view.nodes.rows_named(node)))
        return self._if_allowed(candidate) if fits else None

    def _is_lower(self, pod: Pod) -> bool:
        return pod.priority < self._cycle.pod.priority or pod.preempted

    def _without(self, obstacle: Obstacle, pods: list[Pod], must_stay: Callable[[Pod], bool]) -> list[Pod]:
        rest = [pod for pod in pods if not must_stay(pod)]
        if len(rest) < len(pods):
            self._obstacles.add(obstacle)
        return rest

    def _try(self, row: int, in_order_of_sparing: Iterable[Pod]) -> Candidate | None:
        """Take all the pods off, then put back each that the preemptor can still fit beside."""
        cycle, pods = self._cycle, list(in_order_of_sparing)
        rows = np.array([row], dtype=np.intp)
        victims = []
        with cycle.view.trial() as trial:
            for pod in pods:
                trial.remove_pod(pod.uid)
            if not pods or not len(cycle.feasible(rows)):
                self._obstacles.add(Obstacle.FILTER)
                return None
            for pod in pods:
                trial.add_pod(pod)
                if not len(cycle.feasible(rows)):
                    trial.remove_pod(pod.uid)
                    victims.append(pod)
        return self._candidate(cycle.view.nodes.names[row], victims)

    def _candidate(self, node: str, victims: Sequence[Pod]) -> Candidate:
        over = self._allowances.overdraft(victims)
        new = [pod for pod in victims if not (pod.preempted or pod.terminating)]
        top = max((pod.priority for pod in new), default=ALREADY_LEAVING)
        oldest = min((pod.started or math.inf for pod in new if pod.priority == top), default=math.inf)
        harm = Harm(len(over.budgets), len(over.groups), top, 0, len(new), sum(pod.priority for pod in new), -oldest)
        return Candidate(harm, node, tuple(victims))

    def _if_allowed(self, candidate: Candidate) -> Candidate | None:
        if self._keep_budgets and candidate.harm.budgets_broken:
            self._obstacles.add(Obstacle.BUDGET)
            return None
        return candidate


def _importance(pod: Pod) -> tuple[bool, int, float]:
    """The most important first. A pod that has not started counts as the newest."""
    return pod.preempted or pod.terminating, -pod.priority, pod.started or math.inf
