"""Taints and tolerations."""

from collections.abc import Iterable

from scheduler.objects.decoding import Value


class Taint(Value, frozen=True):
    key: str
    effect: str
    value: str = ""

    @property
    def forbids_scheduling(self) -> bool:
        return self.effect in ("NoSchedule", "NoExecute")

    def tolerated_by(self, tolerations: Iterable["Toleration"]) -> bool:
        return any(toleration.tolerates(self) for toleration in tolerations)


class Toleration(Value, frozen=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        return self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value)
