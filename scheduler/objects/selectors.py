"""Label selectors, node selectors, and queries over pods."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache

from scheduler.objects.decoding import NO_LABELS, Labels, Value

_INTEGER = re.compile(r"[+-]?\d{1,63}", re.ASCII)
_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_LABEL_VALUE = re.compile(f"(?:{_NAME})?")
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_LABEL_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}")


def is_label_key(text: str) -> bool:
    return _LABEL_KEY.fullmatch(text) is not None


def is_label_value(text: str) -> bool:
    return _LABEL_VALUE.fullmatch(text) is not None


@lru_cache(1024)
def parse_int64(text: str | None) -> int | None:
    """As Go reads an integer: Python's `int` also takes underscores, spaces and any size."""
    if text is None or not _INTEGER.fullmatch(text):
        return None
    number = int(text)
    return number if -(2**63) <= number < 2**63 else None


class Requirement(Value, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()

    def accepts(self, value: str | None) -> bool:
        """Whether a label's value meets the requirement. None is an absent label."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if len(self.values) == 1:
                number, bound = parse_int64(value), parse_int64(self.values[0])
                if number is not None and bound is not None:
                    return number > bound if self.operator == "Gt" else number < bound
        return False

    @property
    def well_formed(self) -> bool:
        if not (is_label_key(self.key) and all(map(is_label_value, self.values))):
            return False
        match self.operator:
            case "In" | "NotIn":
                return bool(self.values)
            case "Exists" | "DoesNotExist":
                return not self.values
            case "Gt" | "Lt":
                return len(self.values) == 1 and parse_int64(self.values[0]) is not None
        return False


class LabelSelector(Value, frozen=True, dict=True):
    """An empty selector matches everything. Where Kubernetes has a null one, which matches nothing, we have None."""

    match_labels: Labels = NO_LABELS
    match_expressions: tuple[Requirement, ...] = ()

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        equalities = (Requirement(key, "In", (value,)) for key, value in self.match_labels.items())
        return (*equalities, *self.match_expressions)

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(requirement.accepts(labels.get(requirement.key)) for requirement in self.requirements)

    def narrowed(self, *requirements: Requirement) -> "LabelSelector":
        return LabelSelector(self.match_labels, (*self.match_expressions, *requirements))


EVERYTHING = LabelSelector()


class NodeSelectorTerm(Value, frozen=True):
    """Its requirements are ANDed. An empty or malformed term matches no node."""

    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()

    @property
    def well_formed(self) -> bool:
        return all(requirement.well_formed for requirement in self.match_expressions) and all(
            field.operator in ("In", "NotIn") and len(field.values) == 1 for field in self.match_fields
        )


class NodeSelector(Value, frozen=True):
    """Its terms are ORed."""

    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class PodQuery(Value, frozen=True):
    """A set of pods, described so that the cluster can keep a count of them."""

    namespaces: frozenset[str]
    selector: LabelSelector | None = EVERYTHING
    namespace_selector: LabelSelector | None = None
    """Takes in more namespaces, by their labels."""
    owner_uid: str | None = None
    terminating: bool = True
    """Whether terminating pods are included."""
    also: tuple["PodQuery", ...] = ()
    """Other queries that a pod must match too."""
