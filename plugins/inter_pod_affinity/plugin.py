"""InterPodAffinity: the pod's own terms, and the terms of running pods that are about it."""

from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from plugins.inter_pod_affinity.running_terms import Carried, RunningTerms
from scheduler.framework import (
    Arguments,
    Change,
    Filter,
    Identity,
    Mask,
    Objections,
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


class Pulls(NamedTuple):
    """Terms, each with the weight that one pod adds to its domain."""

    own: tuple[tuple[Term, int], ...]
    running: tuple[tuple[Carried, int], ...]


class InterPodAffinity(Filter[Rules], Score[Pulls]):
    Args = InterPodAffinityArgs
    args: InterPodAffinityArgs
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
            yield _REPELS, _matches_in_domain(term, view, rows) > 0
        running = view.tracker(RunningTerms)
        if repelling := [(each, 1) for each in running.about(shape.pod) if each.term.anti and each.term.weight is None]:
            yield _REPELLED, running.in_domains(repelling, rows) > 0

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
        own = tuple([(term, self._pull(term)) for term in pod.terms if term.weight is not None])
        if not own and self.args.ignore_preferred_terms_of_existing_pods:
            return None
        about = view.tracker(RunningTerms).about(Identity(pod.namespace, pod.labels))
        running = tuple([(each, pull) for each in about if (pull := self._pull(each.term))])
        return Pulls(own, running) if own or running else None

    def parts(self, shape: Pulls) -> list[Pulls]:
        return [part for part in (Pulls(shape.own, ()), Pulls((), shape.running)) if any(part)]

    def tier_of(self, shape: Pulls) -> Tier:
        return Tier.PREFERENCES if shape.own else Tier.NEIGHBOURS

    def _pull(self, term: Term) -> int:
        if term.weight is None:
            return 0 if term.anti else self.args.hard_pod_affinity_weight
        return -term.weight if term.anti else term.weight

    def score(self, shape: Pulls, view: View, rows: Rows) -> Scores:
        total = view.tracker(RunningTerms).in_domains(shape.running, rows)
        for term, weight in shape.own:
            total += weight * _matches_in_domain(term, view, rows)
        return total

    def normalize(self, raw: Scores) -> Scores:
        return np.floor(lowest_to_highest(raw))


def _matches_in_domain(term: Term, view: View, rows: Rows) -> Scores:
    return view.nodes.label(term.topology_key).in_domain(view.count(term.pods), rows)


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
