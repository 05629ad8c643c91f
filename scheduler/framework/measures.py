"""Figures that a plugin adds to /metrics."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from scheduler.cluster.view import View
from scheduler.framework.plugin import Plugin


class Measure(NamedTuple):
    name: str
    """A counter's ends in `_total`. Any other is a gauge."""
    about: str
    value: float
    labels: Mapping[str, str] = MappingProxyType({})
    """The label `profile` is added."""


class Measured(Plugin, ABC):
    @abstractmethod
    def measures(self, view: View) -> Iterable[Measure]:
        """Called at each scrape, between cycles, on a standby too."""
