"""One figure over several seeds or runs."""

from collections.abc import Sequence
from statistics import fmean, stdev
from typing import NamedTuple


class Spread(NamedTuple):
    values: Sequence[float]

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def deviation(self) -> float:
        return stdev(self.values) if len(self.values) > 1 else 0.0

    def __str__(self) -> str:
        digits = 0 if self.mean >= 100 or len({*self.values, round(self.mean)}) == 1 else 1
        return f"{self.mean:,.{digits}f}" + (f" ±{self.deviation:,.{digits}f}" if self.deviation else "")
