"""Nodes grouped by all that rules them out, and the ones that come nearest."""

import numpy as np

from plugins.node_affinity import NodeAffinity
from plugins.taint_toleration import TaintToleration
from scheduler.analysis.answers import Answer
from scheduler.analysis.explain.blockers import Blockers, blockers
from scheduler.framework import Cycle, Diagnosis, Mask, Rows
from scheduler.framework.diagnosis import Finding
from scheduler.objects.quantity import format_amount
from scheduler.objects.resources import CPU
from scheduler.objects.taints import Taint


class Group(Answer):
    causes: list[str]
    nodes: list[str]


class Shortage(Answer):
    """In millicores for CPU, and whole units for the rest."""

    resource: str
    needed: int
    free: int


class Miss(Answer):
    node: str
    details: list[str]
    shortages: list[Shortage]
    blockers: list[Blockers]


class Causes:
    def __init__(self, cycle: Cycle, diagnosis: Diagnosis) -> None:
        self._cycle = cycle
        self._diagnosis = diagnosis
        masks: dict[str, Mask] = {}
        for finding in diagnosis.findings:
            masks[_short(finding)] = masks.get(_short(finding), False) | finding.mask
        self._texts = list(masks)
        self._table = np.array(list(masks.values()), dtype=np.bool_).reshape(len(masks), len(diagnosis.rows)).T
        """Nodes by causes."""
        lack = np.zeros(len(diagnosis.rows))
        with cycle.own_room():
            for resource in diagnosis.short_resources:
                amount = cycle.pod.requests.charges[resource]
                lack += np.maximum(cycle.view.nodes.shortfall(resource, amount, diagnosis.rows), 0) / amount
        self._by_cause: dict[bytes, list[int]] = {}
        """Places in the diagnosis, the nearest first."""
        self._nearest = np.lexsort((lack, self._table.sum(axis=1))).tolist()
        for place in self._nearest:
            self._by_cause.setdefault(self._table[place].tobytes(), []).append(place)

    def groups(self) -> list[Group]:
        """The largest first. Nodes that fit are left out."""
        names, rows = self._cycle.view.nodes.names, self._diagnosis.rows
        groups = [
            Group(
                [self._texts[cause] for cause in self._table[places[0]].nonzero()[0]], [names[r] for r in rows[places]]
            )
            for places in self._by_cause.values()
        ]
        return sorted((group for group in groups if group.causes), key=lambda group: -len(group.nodes))

    def nearest(self, count: int) -> list[Miss]:
        """The nearest of each group go first, so that three nodes with one taint do not hide all else."""
        leaders = {places[0] for places in self._by_cause.values()}
        return [self._miss(place) for place in sorted(self._nearest, key=lambda place: place not in leaders)[:count]]

    def promising_rows(self, per_group: int) -> Rows:
        """The nearest few of each group."""
        places = {place for group in self._by_cause.values() for place in group[:per_group]}
        return self._diagnosis.rows[[place for place in self._nearest if place in places]]

    def _miss(self, place: int) -> Miss:
        row = int(self._diagnosis.rows[place])
        miss = Miss(self._cycle.view.nodes.names[row], [], [], [])
        for finding in self._diagnosis.findings:
            if finding.mask[place]:
                miss.details += [text for text in self._details(finding, row, miss) if text not in miss.details]
        return miss

    def _details(self, finding: Finding, row: int, miss: Miss) -> list[str]:
        pod, node = self._cycle.pod, self._cycle.view.nodes[row]
        if resource := finding.reason.resource:
            shortage = Shortage(resource, pod.requests.charges[resource], free_room(self._cycle, resource, row))
            miss.shortages += [shortage] * (shortage not in miss.shortages)
            free, total = (spoken(resource, amount) for amount in (shortage.free, node.allocatable.get(resource, 0)))
            return [f"{resource}: needs {spoken(resource, shortage.needed)}, and {free} of {total} is free"]
        if in_the_way := blockers(self._cycle, finding, row):
            miss.blockers += [each for each in in_the_way if each not in miss.blockers]
            return [each.spoken() for each in in_the_way]
        if isinstance(finding.plugin, TaintToleration):
            return [f"has the taint {spelled(taint)}" for taint in untolerated(self._cycle, row)]
        wrong = [f"{key}={value}" for key, value in pod.node_selector.items() if node.labels.get(key) != value]
        if isinstance(finding.plugin, NodeAffinity) and wrong:
            return [f"lacks the label {label}" for label in wrong]
        return [_short(finding)]


def free_room(cycle: Cycle, resource: str, row: int) -> int:
    with cycle.own_room():
        return max(0, -int(cycle.view.nodes.shortfall(resource, 0, np.array([row]))[0]))


def untolerated(cycle: Cycle, row: int) -> list[Taint]:
    taints = cycle.view.nodes[row].taints
    return [taint for taint in taints if taint.forbids_scheduling and not taint.tolerated_by(cycle.pod.tolerations)]


def spelled(taint: Taint) -> str:
    return f"{taint.key}{f'={taint.value}' if taint.value else ''}:{taint.effect}"


def spoken(resource: str, amount: int) -> str:
    """An amount as people say it. An odd number of bytes is rounded down to MiB."""
    if resource == CPU:
        return f"{amount / 1000:.3f}".rstrip("0").rstrip(".") if amount >= 1000 else format_amount(CPU, amount)
    return format_amount(resource, whole_mebibytes(amount) if is_bytes(resource) else amount)


def is_bytes(resource: str) -> bool:
    return format_amount(resource, 2**20) == "1Mi"


def whole_mebibytes(amount: int) -> int:
    return amount - amount % 2**20 if amount > 2**20 else amount


def _short(finding: Finding) -> str:
    """The reasons are kube-scheduler's, worded to follow a count of nodes. Here they must suit one node too."""
    text = finding.reason.text.removeprefix("node(s) ").removeprefix("were ").removeprefix("had ")
    return "cordoned" if text == "unschedulable" else text[:1].lower() + text[1:]
