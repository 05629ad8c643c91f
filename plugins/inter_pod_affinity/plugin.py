"""InterPodAffinity: the pod's own terms, and the terms of running pods that are about it."""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from plugins.inter_pod_affinity.running_terms import RunningTerms
from scheduler.framework import (
    Arguments,
    Change,
    Counts,
    Filter,
    Identity,
    Mask,
    Objections,
    PodSet,
    Reason,
    Rows,
    Score,
    Scores,
    Tier,
    View,
    Wake,
    lowest_to_highest,
)
from scheduler.objects.affinity import Term
from scheduler.objects.kinds import NAMESPACE, POD
from scheduler.objects.pod import Pod

_NO_COMPANION = Reason("node(s) didn't match pod affinity rules")
_REPELS = Reason("node(s) didn't match pod anti-affinity rules", eviction_may_help=True)
_REPELLED = Reason("node(s) didn't satisfy existing pods anti-affinity rules", eviction_may_help=True)

_WAKES = frozenset({Wake.POD_LEFT, Wake.POD_RELABELLED, Wake.NODE_LABELS, Wake.NODE_REMOVED, Wake.NAMESPACE_LABELS})
_AFFINITY_WAKES = _WAKES | {Wake.POD_ARRIVED}


class InterPodAffinityArgs(Arguments, frozen=True):
    hard_pod_affinity_weight: Annotated[int, Meta(ge=0, le=100)] = 1
    ignore_preferred_terms_of_existing_pods: bool = False


class Rules(NamedTuple):
    pod: Identity
    affinity: tuple[Term, ...]
    anti_affinity: tuple[Term, ...]


Pulls = tuple[tuple[PodSet, str, int], ...]
"""Sets of pods, each with a topology key and the weight that one of them adds to its domain."""


class InterPodAffinity(Filter[Rules], Score[Pulls]):
    Args = InterPodAffinityArgs
    args: InterPodAffinityArgs
    tier = Tier.PREFERENCES
    default_weight = 2

    def filter_shape(self, pod: Pod) -> Rules:
        required = [term for term in pod.terms if term.weight is None]
        affinity = tuple([term for term in required if not term.anti])
        return Rules(Identity(pod.namespace, pod.labels), affinity, tuple([term for term in required if term.anti]))

    def pre_filter(self, shape: Rules, view: View) -> str | None:
        """Pods can be seen before their namespace is, and a term that selects namespaces needs its labels."""
        if view.objects(NAMESPACE).get(shape.pod.namespace) is None and view.tracker(RunningTerms).select_namespaces:
            return f"namespace {shape.pod.namespace} has not been seen yet, and anti-affinity rules need its labels"
        return None

    def filter(self, shape: Rules, view: View, rows: Rows) -> Objections:
        if shape.affinity:
            yield _NO_COMPANION, ~_accompanied(shape, view, rows)
        for term in shape.anti_affinity:
            yield _REPELS, _in_domain(view, view.count(term.pods), term.topology_key, rows) > 0
        for term, carriers in view.tracker(RunningTerms).about(shape.pod):
            if term.anti and term.weight is None:
                yield _REPELLED, _in_domain(view, view.count(carriers), term.topology_key, rows) > 0

    def wakes_on(self, shape: Rules) -> frozenset[Wake]:
        return _AFFINITY_WAKES if shape.affinity else _WAKES

    def could_help(self, shape: Rules, change: Change, view: View) -> bool:
        if change.kind is not POD:
            return True
        return any(
            any(view.matches(term.pods, other) for term in (*shape.affinity, *shape.anti_affinity))
            or any(term.anti and term.weight is None and view.matches(term.pods, shape.pod) for term in other.terms)
            for other in (change.old, change.new)
            if other is not None
        )

    def pre_score(self, pod: Pod, view: View) -> Pulls | None:
        pulls: list[tuple[PodSet, str, int]] = [
            (term.pods, term.topology_key, self._pull(term)) for term in pod.terms if term.weight is not None
        ]
        if pulls or not self.args.ignore_preferred_terms_of_existing_pods:
            running = view.tracker(RunningTerms).about(Identity(pod.namespace, pod.labels))
            pulls += [(carriers, term.topology_key, self._pull(term)) for term, carriers in running if self._pull(term)]
        return tuple(pulls) or None

    def _pull(self, term: Term) -> int:
        if term.weight is None:
            return 0 if term.anti else self.args.hard_pod_affinity_weight
        return -term.weight if term.anti else term.weight

    def score(self, shape: Pulls, view: View, rows: Rows) -> Scores:
        total = np.zeros(len(rows))
        for pods, topology_key, weight in shape:
            total += weight * _in_domain(view, view.count(pods), topology_key, rows)
        return total

    def normalize(self, raw: Scores) -> Scores:
        return np.floor(lowest_to_highest(raw))


def _in_domain(view: View, per_row: Counts, topology_key: str, rows: Rows) -> Scores:
    return view.nodes.label(topology_key).in_domain(per_row, rows)


def _accompanied(shape: Rules, view: View, rows: Rows) -> Mask:
    """A companion is one pod that matches all the terms. The first pod of a group that seeks itself needs none."""
    first, *others = (term.pods for term in shape.affinity)
    companions_query = replace(first, also=tuple(others))
    companions = view.count(companions_query)
    has_keys = np.ones(len(rows), dtype=np.bool_)
    near = has_keys.copy()
    any_companion = False
    for term in shape.affinity:
        domains = view.nodes.label(term.topology_key)
        totals, codes = domains.totals(companions), domains.codes[rows]
        has_keys &= codes > 0
        near &= totals[codes] > 0
        any_companion = any_companion or bool(totals.any())
    return has_keys if not any_companion and view.matches(companions_query, shape.pod) else near
