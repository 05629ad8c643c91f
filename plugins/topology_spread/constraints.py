"""A pod's constraints, resolved to the pods that each counts and the nodes that it counts them on."""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from scheduler.framework import Identity, Mask, Rows, Scope, Scores, View
from scheduler.framework.normalize import lowest
from scheduler.framework.workloads import controller_of
from scheduler.objects.affinity import NodeRules, SpreadConstraint
from scheduler.objects.decoding import Labels, Value
from scheduler.objects.kinds import SERVICE
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import LabelSelector, PodQuery, Requirement
from scheduler.objects.taints import Toleration


class Eligibility(Value, frozen=True):
    """Which nodes take part."""

    keys: tuple[str, ...]
    node_rules: NodeRules | None
    tolerations: tuple[Toleration, ...] | None

    def mask(self, view: View) -> Mask:
        """Over all the rows."""
        return view.cached(self, Scope.NODE, partial(self._compute, view))

    def _compute(self, view: View, rows: Rows) -> Mask:
        eligible = view.nodes.meeting(tuple(Requirement(key, "Exists") for key in self.keys), rows)
        if self.node_rules is not None:
            eligible &= view.nodes.allowed_by(self.node_rules, rows)
        if self.tolerations is not None:
            eligible &= view.nodes.tolerated(self.tolerations, rows)
        return eligible


class Constraint(Value, frozen=True):
    key: str
    max_skew: int
    min_domains: int
    pods: PodQuery
    counts_itself: bool
    eligibility: Eligibility

    def per_domain(self, view: View) -> Scores:
        return view.nodes.label(self.key).totals(view.count(self.pods) * self.eligibility.mask(view))

    def fewest(self, per_domain: Scores, view: View) -> float:
        """The count in the emptiest eligible domain, or 0 if there are too few of those."""
        nodes = np.bincount(view.nodes.label(self.key).codes[self.eligibility.mask(view)])
        eligible = nodes.nonzero()[0]
        return lowest(per_domain[eligible]) if len(eligible) >= self.min_domains else 0.0


class Spreader(NamedTuple):
    """All that spreading reads of a pod."""

    pod: Identity
    written: tuple[SpreadConstraint, ...]
    node_rules: NodeRules
    tolerations: tuple[Toleration, ...]

    @staticmethod
    def of(pod: Pod) -> "Spreader":
        identity = Identity(pod.namespace, pod.labels, None if pod.spread_constraints else pod.owner)
        return Spreader(identity, pod.spread_constraints, pod.node_rules, pod.tolerations)


def deduced_selector(pod: Identity, view: View) -> LabelSelector | None:
    """For default constraints: what the pod's Services and its controller select, all together."""
    groups = [*view.objects(SERVICE).selecting(pod), controller_of(pod, view)]
    selectors = [group.selector for group in groups if group is not None and group.selector is not None]
    requirements = tuple(requirement for selector in selectors for requirement in selector.requirements)
    return LabelSelector(match_expressions=requirements) if requirements else None


@lru_cache(1024)
def resolve(
    spreader: Spreader, written: tuple[SpreadConstraint, ...], deduced: LabelSelector | None, need_all_keys: bool
) -> tuple[Constraint, ...]:
    keys = tuple(each.topology_key for each in written) if need_all_keys else ()
    namespace, labels = spreader.pod.namespace, spreader.pod.labels
    constraints = []
    for each in written:
        selector = deduced or _with_own_values(each, labels)
        counted = selector if selector is not None and selector.requirements else None  # An empty one counts no pods.
        eligibility = Eligibility(
            keys,
            spreader.node_rules if each.node_affinity_policy == "Honor" else None,
            spreader.tolerations if each.node_taints_policy == "Honor" else None,
        )
        pods = PodQuery(frozenset([namespace]), counted, terminating=False)
        itself = selector is not None and selector.matches(labels)
        constraints.append(
            Constraint(each.topology_key, each.max_skew, each.min_domains or 1, pods, itself, eligibility)
        )
    return tuple(constraints)


def _with_own_values(constraint: SpreadConstraint, labels: Labels) -> LabelSelector | None:
    own = [Requirement(key, "In", (labels[key],)) for key in constraint.match_label_keys if key in labels]
    return constraint.label_selector and constraint.label_selector.narrowed(*own)
