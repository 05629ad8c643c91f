"""A pod's rules on where it goes: node affinity, pod affinity and spread constraints."""

from functools import lru_cache
from typing import NamedTuple

from msgspec import field

from scheduler.objects.decoding import Labels, Value, decoder, shared
from scheduler.objects.selectors import LabelSelector, NodeSelector, NodeSelectorTerm, PodQuery

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class PreferredNodes(Value, frozen=True):
    weight: int
    preference: NodeSelectorTerm = NodeSelectorTerm()


class NodeAffinity(Value, frozen=True):
    required: NodeSelector | None = field(name=REQUIRED, default=None)
    preferred: tuple[PreferredNodes, ...] = field(name=PREFERRED, default=())


class NodeRules(NamedTuple):
    """A node must match both."""

    labels: Labels
    required: NodeSelector | None


class PodAffinityTerm(Value, frozen=True):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()
    """In a spec, the API server has already merged these two into the selector."""


class WeightedPodAffinityTerm(Value, frozen=True):
    weight: int
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Value, frozen=True):
    required: tuple[PodAffinityTerm, ...] = field(name=REQUIRED, default=())
    preferred: tuple[WeightedPodAffinityTerm, ...] = field(name=PREFERRED, default=())


class Affinity(Value, frozen=True):
    """`spec.affinity`, as it is written."""

    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class Term(Value, frozen=True):
    """A pod affinity or anti-affinity term, with its owner's namespace filled in."""

    pods: PodQuery
    topology_key: str
    anti: bool
    weight: int | None
    """None for a required term."""


class SpreadConstraint(Value, frozen=True):
    max_skew: int
    topology_key: str
    when_unsatisfiable: str
    label_selector: LabelSelector | None = None
    min_domains: int | None = None
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


NO_AFFINITY = Affinity()
read_affinity = shared(decoder(Affinity), NO_AFFINITY)
read_spread_constraints = shared(decoder(tuple[SpreadConstraint, ...]), ())


@lru_cache(1024)
def pod_terms(affinity: Affinity, namespace: str) -> tuple[Term, ...]:
    def resolved(term: PodAffinityTerm, anti: bool, weight: int | None) -> Term:
        names_namespaces = term.namespaces or term.namespace_selector is not None
        namespaces = frozenset(term.namespaces if names_namespaces else [namespace])
        return Term(PodQuery(namespaces, term.label_selector, term.namespace_selector), term.topology_key, anti, weight)

    terms: list[Term] = []
    for anti, rules in ((False, affinity.pod_affinity), (True, affinity.pod_anti_affinity)):
        terms += (resolved(term, anti, None) for term in rules.required)
        terms += (resolved(wish.pod_affinity_term, anti, wish.weight) for wish in rules.preferred)
    return tuple(terms)
