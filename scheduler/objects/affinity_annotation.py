"""The annotation `ballast/affinity`: more affinity, in which pod selectors may use Gt and Lt."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import Any

from msgspec.structs import replace

from scheduler.objects.affinity import (
    PREFERRED,
    REQUIRED,
    Affinity,
    NodeAffinity,
    PodAffinity,
    PodAffinityTerm,
    WeightedPodAffinityTerm,
)
from scheduler.objects.decoding import Labels
from scheduler.objects.documents import parse_documents
from scheduler.objects.errors import UserError
from scheduler.objects.selectors import NodeSelector, NodeSelectorTerm, Requirement, is_label_key, parse_int64
from scheduler.objects.strict import SettingError, convert

ANNOTATION = "ballast/affinity"
MAX_CHARACTERS = 16 * 1024
_MAX_NODE_TERMS = 256


def with_annotation(spec: Affinity, text: str, labels: Labels) -> tuple[Affinity, str]:
    """The spec's affinity with the annotation's added, or else the spec's alone and what is wrong."""
    if len(text) > MAX_CHARACTERS:
        return spec, f"the annotation {ANNOTATION} is longer than the limit of {MAX_CHARACTERS:,} characters"
    return _joined(spec, text, labels)


@lru_cache(256)
def _joined(spec: Affinity, text: str, labels: Labels) -> tuple[Affinity, str]:
    extra = _parse(text)
    if isinstance(extra, str):
        return spec, extra
    first, second = spec.node_affinity.required, extra.node_affinity.required
    if first and second and len(first.node_selector_terms) * len(second.node_selector_terms) > _MAX_NODE_TERMS:
        return spec, f"the annotation {ANNOTATION}: with the spec's, its node terms make over {_MAX_NODE_TERMS} pairs"
    nodes = NodeAffinity(_both(first, second), spec.node_affinity.preferred + extra.node_affinity.preferred)
    near = _added(spec.pod_affinity, extra.pod_affinity, labels)
    return Affinity(nodes, near, _added(spec.pod_anti_affinity, extra.pod_anti_affinity, labels)), ""


@lru_cache(256)
def _parse(text: str) -> Affinity | str:
    source = f"the annotation {ANNOTATION}"
    try:
        documents = parse_documents(text.removeprefix("\ufeff"), source)
        if len(documents) > 1:
            return f"{source} holds more than one document"
        affinity = convert(_numbers_as_text(documents[0]) if documents else {}, Affinity)
        if (fault := next(_faults(affinity), None)) is not None:
            raise SettingError(*fault)
    except UserError as error:
        return str(error)
    except (SettingError, RecursionError) as error:
        return f"{source}: {error}"
    return affinity


def _numbers_as_text(value: Any, key: str = "") -> Any:
    """People write `values: [3]` for a comparison."""
    if isinstance(value, dict):
        numeric = value.get("operator") in ("Gt", "Lt")
        return {name: _numbers_as_text(part, name if numeric else "") for name, part in value.items()}
    if isinstance(value, list):
        return [str(item) if key == "values" and type(item) is int else _numbers_as_text(item) for item in value]
    return value


def _faults(affinity: Affinity) -> Iterator[tuple[str, str]]:
    """What the API server would refuse in a spec, as paths and problems."""
    nodes = affinity.node_affinity
    if nodes.required is not None and not nodes.required.node_selector_terms:
        yield f"nodeAffinity.{REQUIRED}.nodeSelectorTerms", "needs at least one term"
    for index, term in enumerate(nodes.required.node_selector_terms if nodes.required else ()):
        yield from _node_term_faults(f"nodeAffinity.{REQUIRED}.nodeSelectorTerms[{index}]", term)
    for index, preference in enumerate(nodes.preferred):
        yield from _weight_faults(f"nodeAffinity.{PREFERRED}[{index}]", preference.weight)
        yield from _node_term_faults(f"nodeAffinity.{PREFERRED}[{index}].preference", preference.preference)
    for name, rules in (("podAffinity", affinity.pod_affinity), ("podAntiAffinity", affinity.pod_anti_affinity)):
        for index, required in enumerate(rules.required):
            yield from _pod_term_faults(f"{name}.{REQUIRED}[{index}]", required)
        for index, wish in enumerate(rules.preferred):
            yield from _weight_faults(f"{name}.{PREFERRED}[{index}]", wish.weight)
            yield from _pod_term_faults(f"{name}.{PREFERRED}[{index}].podAffinityTerm", wish.pod_affinity_term)


def _weight_faults(path: str, weight: int) -> Iterator[tuple[str, str]]:
    if not 1 <= weight <= 100:
        yield f"{path}.weight", "must be from 1 to 100"


def _node_term_faults(path: str, term: NodeSelectorTerm) -> Iterator[tuple[str, str]]:
    if not term.well_formed:
        yield path, "has a malformed key, operator or value"


def _pod_term_faults(path: str, term: PodAffinityTerm) -> Iterator[tuple[str, str]]:
    if not is_label_key(term.topology_key):
        yield f"{path}.topologyKey", "must be a label key"
    # A quota can forbid these two in a spec, and no quota reads annotations.
    if term.namespaces or term.namespace_selector is not None:
        field = "namespaces" if term.namespaces else "namespaceSelector"
        yield f"{path}.{field}", "is not allowed here: the annotation reaches only the pod's own namespace"
    if term.label_selector is None:
        yield f"{path}.labelSelector", "is missing, so the term would match no pod"
        return
    if not all(Requirement(key, "In", (value,)).well_formed for key, value in term.label_selector.match_labels.items()):
        yield f"{path}.labelSelector.matchLabels", "has a malformed key or value"
    for index, each in enumerate(term.label_selector.match_expressions):
        where = f"{path}.labelSelector.matchExpressions[{index}]"
        if each.operator not in ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"):
            yield f"{where}.operator", "must be In, NotIn, Exists, DoesNotExist, Gt or Lt"
        elif not is_label_key(each.key):
            yield f"{where}.key", "must be a label key"
        elif each.operator in ("Gt", "Lt"):
            if len(each.values) != 1 or parse_int64(each.values[0]) is None:
                yield f"{where}.values", "must be one integer"
        elif not each.well_formed:
            yield f"{where}.values", "must be label values for In and NotIn, and empty for the others"


def _both(first: NodeSelector | None, second: NodeSelector | None) -> NodeSelector | None:
    """Terms are alternatives, so a node must match some pair of them. An empty term matches nothing."""
    if first is None or second is None:
        return first or second
    terms = ([term for term in each.node_selector_terms if term != NodeSelectorTerm()] for each in (first, second))
    return NodeSelector(
        tuple(
            NodeSelectorTerm(one.match_expressions + other.match_expressions, one.match_fields + other.match_fields)
            for one, other in product(*terms)
        )
    )


def _added(spec: PodAffinity, extra: PodAffinity, labels: Labels) -> PodAffinity:
    required = (_with_own_values(term, labels) for term in extra.required)
    wishes = (WeightedPodAffinityTerm(w.weight, _with_own_values(w.pod_affinity_term, labels)) for w in extra.preferred)
    return PodAffinity((*spec.required, *required), (*spec.preferred, *wishes))


def _with_own_values(term: PodAffinityTerm, labels: Labels) -> PodAffinityTerm:
    """What the API server does for a term in a spec."""
    keys = (("In", term.match_label_keys), ("NotIn", term.mismatch_label_keys))
    own = [Requirement(key, operator, (labels[key],)) for operator, names in keys for key in names if key in labels]
    return replace(term, label_selector=term.label_selector.narrowed(*own)) if own and term.label_selector else term
