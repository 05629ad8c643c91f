"""Serves the figures that plugins measure."""

import logging
from collections.abc import Iterable

from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from scheduler.engine.engine import Engine
from scheduler.framework.measures import Measure, Measured

log = logging.getLogger(__name__)


class PluginMetrics(Collector):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def collect(self) -> Iterable[Metric]:
        families: dict[str, Metric] = {}
        for profile in self._engine.profiles.values():
            for plugin in (each for each in profile.plugins if isinstance(each, Measured)):
                try:
                    for measure in plugin.measures(self._engine.view):
                        family = families.get(measure.name) or families.setdefault(measure.name, _family(measure))
                        labels = {name: str(value) for name, value in measure.labels.items()}
                        family.add_sample(measure.name, labels | {"profile": profile.name}, float(measure.value))
                except Exception:
                    log.exception("The plugin %s failed to measure", plugin.name)
        return families.values()


def _family(measure: Measure) -> Metric:
    stem = measure.name.removesuffix("_total")
    return Metric(stem, measure.about, "gauge" if stem == measure.name else "counter")
