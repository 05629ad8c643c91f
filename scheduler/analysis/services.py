"""The sets of pods whose availability matters: each service's replicas, and each disruption budget's pods."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum, auto

from plugins.host_spread import PhysicalHostSpread
from plugins.host_spread.siblings import siblings_of
from scheduler.framework import Profile, View
from scheduler.framework.accelerators import uses_accelerators
from scheduler.framework.workloads import controller_of
from scheduler.objects.kinds import DISRUPTION_BUDGET
from scheduler.objects.node import HOST_LABEL
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import PodQuery
from scheduler.objects.workloads import DisruptionBudget

_FEWEST_WITH_A_MAJORITY = 3


class Risk(StrEnum):
    """The worst first."""

    DOWN = auto()
    MAJORITY = auto()
    BUDGET = auto()


@dataclass(frozen=True, eq=False, slots=True)
class Service:
    namespace: str
    name: str
    """With its kind, such as "Deployment web"."""
    pods: list[Pod]
    """Those that are up."""
    wanted: int
    needs: dict[Risk, int]
    """How many must stay up to avert each risk, the worst risk first."""
    uses_accelerators: bool

    def fair_share(self, hosts: int) -> int:
        """The most that good placement leaves on one host. Accelerator pods may crowd, to keep whole nodes free."""
        even = -(-len(self.pods) // max(hosts, 1))
        return max(even, (self.wanted + 1) // 2) if self.uses_accelerators else even

    def risk_of_losing(self, count: int) -> Risk | None:
        left = len(self.pods) - count
        return next((risk for risk, needed in self.needs.items() if left < needed), None) if count else None


def host_label_of(profiles: Iterable[Profile]) -> str:
    spreaders = (plugin for profile in profiles for plugin in profile.plugins if isinstance(plugin, PhysicalHostSpread))
    return next((plugin.args.host_label for plugin in spreaders), HOST_LABEL)


def workload_of(pod: Pod, view: View) -> tuple[str, str]:
    """The kind and name that people know a pod's owner by."""
    if (owner := pod.owner) is None:
        return "Pod", pod.name
    if owner.kind == "ReplicaSet":
        if (controller := controller_of(pod, view)) is not None and (above := controller.controller) is not None:
            return above.kind, above.name
        revision = f"-{pod.labels.get('pod-template-hash')}"
        if owner.name.endswith(revision):
            return "Deployment", owner.name.removesuffix(revision)
    return owner.kind, owner.name


def services_in(view: View, namespace: str | None = None) -> Iterator[Service | None]:
    """None comes between them now and then, so that a caller can pause. The view may change during a pause."""
    seen: set[Hashable] = set()
    queries: set[Hashable] = set()
    for pod in list(view.pods.values()):
        key = (pod.namespace, pod.owner, pod.labels)
        if key in seen or namespace not in (None, pod.namespace):
            continue
        seen.add(key)
        siblings = siblings_of(pod, view)
        if siblings is None or (query := siblings.all_revisions or siblings.pods) in queries:
            yield None
            continue
        queries.add(query)
        name = " ".join(workload_of(pod, view)) if siblings.pods.owner_uid is not None else siblings.name
        yield _service(pod.namespace, name, _placed(query, view), view)
    for budget in list(view.objects(DISRUPTION_BUDGET)):
        if namespace in (None, budget.namespace):
            yield _budgeted(budget, view)


def _placed(query: PodQuery, view: View) -> list[Pod]:
    return [pod for pod in view.members(query) if pod.uid not in view.pending and pod.uid not in view.soft_holds]


def _up(pods: list[Pod]) -> list[Pod]:
    """A service with no Ready pod is starting or broken, and is judged by where its pods are."""
    return [pod for pod in pods if pod.ready] or pods


def wanted_replicas(pods: list[Pod], view: View) -> int:
    by_owner: dict[Hashable, list[Pod]] = {}
    for pod in pods:
        by_owner.setdefault(pod.owner, []).append(pod)
    controllers = ((controller_of(own[0], view), own) for own in by_owner.values())
    return sum(len(own) if controller is None else controller.spec.replicas for controller, own in controllers)


def _service(namespace: str, name: str, pods: list[Pod], view: View) -> Service:
    wanted = wanted_replicas(pods, view)
    needs = {Risk.DOWN: 1}
    if wanted >= _FEWEST_WITH_A_MAJORITY:
        needs[Risk.MAJORITY] = wanted // 2 + 1
    return Service(namespace, name, _up(pods), wanted, needs, _accelerated(pods, view))


def _budgeted(budget: DisruptionBudget, view: View) -> Service:
    pods = _placed(PodQuery(frozenset([budget.namespace]), budget.selector, terminating=False), view)
    spec, status = budget.spec, budget.status
    wanted = status.expected_pods or wanted_replicas(pods, view)
    if status.expected_pods:
        needed = status.desired_healthy
    elif spec.max_unavailable is not None:
        needed = wanted - _scaled(spec.max_unavailable, wanted)
    else:
        needed = _scaled(spec.min_available or 0, wanted)
    name = f"PodDisruptionBudget {budget.name}"
    return Service(budget.namespace, name, _up(pods), wanted, {Risk.BUDGET: needed}, _accelerated(pods, view))


def _accelerated(pods: list[Pod], view: View) -> bool:
    return bool(pods) and uses_accelerators(pods[0], view)


def _scaled(amount: int | str, total: int) -> int:
    if isinstance(amount, int):
        return amount
    percent = amount.removesuffix("%")
    return math.ceil(int(percent) * total / 100) if percent.isdecimal() else 0
