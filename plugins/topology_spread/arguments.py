"""The constraints for pods that have none of their own."""

from typing import Literal

from scheduler.framework import Arguments
from scheduler.objects.affinity import SpreadConstraint
from scheduler.objects.node import HOSTNAME_LABEL, ZONE_LABEL
from scheduler.objects.selectors import is_label_key

HARD = "DoNotSchedule"
SOFT = "ScheduleAnyway"

_SYSTEM_DEFAULTS = (SpreadConstraint(3, HOSTNAME_LABEL, SOFT), SpreadConstraint(5, ZONE_LABEL, SOFT))


class SpreadArgs(Arguments, frozen=True):
    default_constraints: tuple[SpreadConstraint, ...] = ()
    defaulting_type: Literal["System", "List"] = "System"

    def __post_init__(self) -> None:
        constraints = self.default_constraints
        if constraints and self.defaulting_type == "System":
            raise ValueError("defaultConstraints needs defaultingType: List")
        if len({(each.topology_key, each.when_unsatisfiable) for each in constraints}) < len(constraints):
            raise ValueError("defaultConstraints repeats a pair of topologyKey and whenUnsatisfiable")
        for each in constraints:
            if each.max_skew < 1 or not is_label_key(each.topology_key) or each.when_unsatisfiable not in (HARD, SOFT):
                raise ValueError(
                    f"a default constraint needs maxSkew above 0, topologyKey, and whenUnsatisfiable {HARD} or {SOFT}"
                )
            if each.label_selector is not None:
                raise ValueError("a default constraint cannot have a labelSelector: each pod's is deduced")

    @property
    def defaults(self) -> tuple[SpreadConstraint, ...]:
        return _SYSTEM_DEFAULTS if self.defaulting_type == "System" else self.default_constraints
