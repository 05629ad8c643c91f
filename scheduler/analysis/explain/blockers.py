"""The pods that keep a pod off a node. Only `explain` names them: its user may list every pod, and a tenant may not."""

from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np

from plugins.inter_pod_affinity.plugin import InterPodAffinity
from plugins.inter_pod_affinity.running_terms import RunningTerms
from plugins.node_ports import NodePorts
from scheduler.analysis.answers import Answer
from scheduler.framework import Cycle, Having, View
from scheduler.framework.diagnosis import Finding
from scheduler.objects.affinity import Term
from scheduler.objects.pod import Pod

Rule = Literal["own anti-affinity", "their anti-affinity", "host port"]

_MOST_NAMED = 3
_WORDING: dict[Rule, str] = {
    "own anti-affinity": "the pod's anti-affinity avoids",
    "their anti-affinity": "barred by the anti-affinity of",
    "host port": "a host port is taken by",
}


class Blockers(Answer):
    rule: Rule
    pods: list[str]
    """The first few by name."""
    count: int

    def spoken(self) -> str:
        unnamed = self.count - len(self.pods)
        return f"{_WORDING[self.rule]} {', '.join(self.pods)}" + f" and {unnamed:,} more" * bool(unnamed)


def blockers(cycle: Cycle, finding: Finding, row: int) -> list[Blockers]:
    """Empty if the finding is not about anti-affinity or host ports."""
    plugin, view = finding.plugin, cycle.view
    found: dict[Rule, Iterable[Pod]] = {}
    with cycle.own_room():
        if isinstance(plugin, NodePorts):
            found["host port"] = _holding_ports(plugin, cycle.pod, view, row)
        elif isinstance(plugin, InterPodAffinity) and finding.reason.eviction_may_help:
            rules = plugin.filter_shape(cycle.pod)
            about = (each.term for each in view.tracker(RunningTerms).about(rules.pod))
            against = (term for term in about if term.anti and term.weight is None)
            found["own anti-affinity"] = _near(view, row, ((t, view.members(t.pods)) for t in rules.anti_affinity))
            found["their anti-affinity"] = _near(view, row, ((t, view.members(Having(_terms, t))) for t in against))
        names = {rule: sorted({pod.full_name for pod in pods}) for rule, pods in found.items()}
    return [Blockers(rule, pods[:_MOST_NAMED], len(pods)) for rule, pods in names.items() if pods]


def _terms(pod: Pod) -> Iterable[Term]:
    return pod.terms


def _near(view: View, row: int, pods_by_term: Iterable[tuple[Term, Iterable[Pod]]]) -> Iterator[Pod]:
    for term, pods in pods_by_term:
        domains = view.nodes.label(term.topology_key).codes
        if domains[row]:
            yield from (pod for pod in pods if domains[view.nodes.row_of(pod.node_name)] == domains[row])


def _holding_ports(plugin: NodePorts, pod: Pod, view: View, row: int) -> list[Pod]:
    """Those that the filter objects to, when each is the only one on the node with host ports."""

    def clashes(other: Pod) -> bool:
        with view.trial() as alone:
            alone.add_pod(other, other.node_name)
            return any(mask.any() for _, mask in plugin.filter(pod.host_ports, view, np.array([row])))

    others = [other for other in view.pods_on(row) if other.host_ports]
    with view.trial() as trial:
        for other in others:
            trial.remove_pod(other.uid)
        return list(filter(clashes, others))
