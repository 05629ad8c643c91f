"""How many more pods may be taken from each disruption budget, and from each gang."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from scheduler.framework import Cycle
from scheduler.objects.kinds import DISRUPTION_BUDGET
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import PodQuery
from scheduler.objects.workloads import DisruptionBudget


class Overdraft(NamedTuple):
    """The pods that go beyond an allowance, when pods are taken in a given order."""

    budgets: list[Pod]
    groups: list[Pod]


class Allowances:
    """Worked out as they are needed, so good only until the cluster next changes."""

    def __init__(self, cycle: Cycle) -> None:
        self._view = cycle.view
        self._groups = cycle.profile.groups
        self._budgets = cycle.view.objects(DISRUPTION_BUDGET)
        self._left: dict[Hashable, int] = {}

    def protects(self, pod: Pod) -> bool:
        return bool(self._budgets_of(pod) or self._groups_of(pod))

    def overdraft(self, pods: Iterable[Pod]) -> Overdraft:
        taken: Counter[Hashable] = Counter()
        over = Overdraft([], [])
        for pod in pods:
            for keys, beyond in ((self._budgets_of(pod), over.budgets), (self._groups_of(pod), over.groups)):
                if keys:
                    taken.update(keys)
                    if any(taken[key] > self._left[key] for key in keys):
                        beyond.append(pod)
        return over

    def untouchable(self, pod: Pod) -> bool:
        return any(self._left[key] <= 0 for key in self._budgets_of(pod))

    def _budgets_of(self, pod: Pod) -> list[Hashable]:
        if pod.terminating or pod.preempted or not len(self._budgets):
            return []
        keys: list[Hashable] = []
        for budget in self._budgets.selecting(pod):
            if pod.name not in budget.status.disrupted_pods:
                if budget not in self._left:
                    self._left[budget] = budget.status.disruptions_allowed - self._unaccounted(budget)
                keys.append(budget)
        return keys

    def _groups_of(self, pod: Pod) -> list[Hashable]:
        keys: list[Hashable] = []
        for plugin in () if pod.terminating or pod.preempted else self._groups:
            if (group := plugin.group_of(pod)) is not None:
                if (plugin, group) not in self._left:
                    self._left[plugin, group] = plugin.can_lose(group, self._view)
                keys.append((plugin, group))
        return keys

    def _unaccounted(self, budget: DisruptionBudget) -> int:
        """Disruptions that the budget's status does not show yet. Each of the two counts can miss some."""
        view, status = self._view, budget.status
        ours = 0
        for victim in view.victims.values():
            then = next((each for each in victim.budgets if each.uid == budget.uid), None)
            if then is not None and victim.pod.name not in status.disrupted_pods:
                now = view.pods.get(victim.pod.uid)
                ours += then == budget or (now is not None and not now.terminating)
        covered = view.members(PodQuery(frozenset([budget.namespace]), budget.selector, terminating=False))
        healthy = sum(pod.ready and not pod.preempted and pod.name not in status.disrupted_pods for pod in covered)
        return max(ours, status.current_healthy - healthy)
