"""Kubernetes quantities, as exact integers."""

import math
import re
from fractions import Fraction
from functools import lru_cache

Quantity = str | int | float

NANO = 10**9
# 32 PiB. Amounts saturate here, so that `2 * amount * 100` still fits in a 64-bit column.
MAX_AMOUNT = 2**55

_PATTERN = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE]i|[numkMGTPE])|[eE]([+-]?\d+))?", re.ASCII)
_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_EXPONENTS = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_MAX_DIGITS = 1000


@lru_cache(4096)
def nanos(quantity: Quantity) -> int:
    """A quantity in billionths, the finest step that Kubernetes keeps. Raises ValueError."""
    match = _PATTERN.fullmatch(str(quantity).strip())
    if match is None:
        raise ValueError(f"{str(quantity)[:40]!r} is not a quantity")
    number, suffix, written_exponent = match.groups()
    if len(match.group()) > _MAX_DIGITS:
        # The API server stores numbers of any length, and a pod that it stores must be counted.
        return MAX_AMOUNT * NANO
    exponent = int(written_exponent) if written_exponent else _EXPONENTS.get(suffix, 0)
    exponent = max(-2 * _MAX_DIGITS, min(exponent, 2 * _MAX_DIGITS))
    value = Fraction(number) * _BINARY.get(suffix, 1) * Fraction(10) ** exponent
    return math.ceil(min(value, MAX_AMOUNT) * NANO)


def rounded_up(resource: str, billionths: int) -> int:
    """In the scheduler's units: millicores for CPU, whole units for the rest."""
    step = NANO // 1000 if resource == "cpu" else NANO
    return max(0, min(-(-billionths // step), MAX_AMOUNT))


def amount(resource: str, quantity: Quantity) -> int:
    return rounded_up(resource, nanos(quantity))


def format_amount(resource: str, units: int) -> str:
    """The exact quantity that a person would write for an amount."""
    if resource == "cpu":
        return f"{units}m" if units % 1000 else str(units // 1000)
    if units and (resource in ("memory", "ephemeral-storage", "storage") or resource.startswith("hugepages-")):
        for suffix, size in reversed(_BINARY.items()):
            if units % size == 0:
                return f"{units // size}{suffix}"
    return str(units)
