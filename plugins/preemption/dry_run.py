"""The fewest and least important pods whose eviction lets a pod onto one node, by every filter."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from plugins.preemption.allowances import Allowances
from plugins.preemption.shortlist import ALREADY_LEAVING
from scheduler.framework import Cycle
from scheduler.objects.pod import Pod


class Harm(NamedTuple):
    """Compared field by field. From `top_priority` on, this is kube-scheduler's order."""

    budgets_broken: int
    groups_broken: int
    top_priority: float
    victims: int
    priority_sum: int
    seniority: float
    """Of the longest-running victim of the top priority."""


class Candidate(NamedTuple):
    harm: Harm
    node: str
    victims: tuple[Pod, ...]


class DryRun:
    """Use it inside `cycle.own_room()`, and not across a wait."""

    def __init__(self, cycle: Cycle, keep_budgets: bool) -> None:
        self._cycle = cycle
        self._keep_budgets = keep_budgets
        self._allowances = Allowances(cycle)
        self.stopped_by_budget = False

    def on(self, row: int) -> Candidate | None:
        allowances, priority = self._allowances, self._cycle.pod.priority
        lower = [pod for pod in self._cycle.view.pods_on(row) if pod.priority < priority or pod.preempted]
        if self._keep_budgets:
            touchable = [pod for pod in lower if not allowances.untouchable(pod)]
            self.stopped_by_budget |= len(touchable) < len(lower)
            lower = touchable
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
        if any(pod.priority >= cycle.pod.priority and not pod.preempted for pod in present):
            return None
        candidate = self._candidate(node, present)
        with view.trial() as trial:
            for pod in present:
                trial.remove_pod(pod.uid)
            fits = len(cycle.feasible(view.nodes.rows_named(node)))
        return self._if_allowed(candidate) if fits else None

    def _try(self, row: int, in_order_of_sparing: Iterable[Pod]) -> Candidate | None:
        """Take all the pods off, then put back each that the preemptor can still fit beside."""
        cycle, pods = self._cycle, list(in_order_of_sparing)
        rows = np.array([row], dtype=np.intp)
        victims = []
        with cycle.view.trial() as trial:
            for pod in pods:
                trial.remove_pod(pod.uid)
            if not pods or not len(cycle.feasible(rows)):
                return None
            for pod in pods:
                trial.add_pod(pod)
                if not len(cycle.feasible(rows)):
                    trial.remove_pod(pod.uid)
                    victims.append(pod)
        return self._candidate(cycle.view.nodes.names[row], victims)

    def _candidate(self, node: str, victims: Sequence[Pod]) -> Candidate:
        over = self._allowances.overdraft(victims)
        new = [pod for pod in victims if not pod.preempted]
        top = max((pod.priority for pod in new), default=ALREADY_LEAVING)
        oldest = min((pod.started or math.inf for pod in new if pod.priority == top), default=math.inf)
        harm = Harm(len(over.budgets), len(over.groups), top, len(new), sum(pod.priority for pod in new), -oldest)
        return Candidate(harm, node, tuple(victims))

    def _if_allowed(self, candidate: Candidate) -> Candidate | None:
        if self._keep_budgets and candidate.harm.budgets_broken:
            self.stopped_by_budget = True
            return None
        return candidate


def _importance(pod: Pod) -> tuple[bool, int, float]:
    """The most important first. A pod that has not started counts as the newest."""
    return pod.preempted or pod.terminating, -pod.priority, pod.started or math.inf
