"""The metrics that are read off the engine and the informers when Prometheus asks, and cost nothing in between."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from scheduler.analysis.services import host_label_of
from scheduler.engine.engine import Engine
from scheduler.framework import Filter, PreEnqueue
from scheduler.kube.informer import Informer
from scheduler.objects.kinds import NODE, Kind


class Gauges(Collector):
    def __init__(self, engine: Engine, informers: Mapping[Kind[Any], Informer]) -> None:
        self._engine = engine
        self._informers = informers
        plugins = [plugin for profile in engine.profiles.values() for plugin in profile.plugins]
        self._causes = {plugin.name: 0 for plugin in plugins if isinstance(plugin, Filter | PreEnqueue)}
        self._host_label = host_label_of(engine.profiles.values())

    def collect(self) -> Iterator[Metric]:
        backlog = self._engine.backlog()
        yield _gauge("scheduler_pending_pods", "Pods in each queue.", "queue", backlog.by_queue)
        self._causes = dict.fromkeys(self._causes, 0) | dict(backlog.by_cause)
        yield _gauge("ballast_pending_pods", "Waiting pods, by the plugin that rejected them.", "cause", self._causes)
        yield GaugeMetricFamily(
            "ballast_oldest_pending_pod_seconds", "The longest wait, gated pods aside.", backlog.oldest_seconds
        )
        yield GaugeMetricFamily(
            "ballast_oldest_pending_gang_seconds", "The longest wait of a gang.", backlog.oldest_group_seconds
        )
        arrivals = CounterMetricFamily(
            "scheduler_queue_incoming_pods", "Pods added to each queue.", labels=["queue", "event"]
        )
        for labels, count in {("active", "PodAdd"): 0, **backlog.arrivals}.items():
            arrivals.add_metric(labels, count)
        yield arrivals
        lags = {kind.name: informer.lag for kind, informer in self._informers.items()}
        yield _gauge("ballast_cache_lag_seconds", "How long a cache may have been stale.", "kind", lags)
        yield _gauge("ballast_host_replicas", "Ballast's pods on each physical host.", "host", self._per_host())

    def _per_host(self) -> Mapping[str, int]:
        view, ours = self._engine.view, self._engine.profiles
        per_node = Counter(
            pod.node_name for pod in view.pods.values() if pod.scheduler_name in ours and pod.uid not in view.pending
        )
        per_host: Counter[str] = Counter()
        for node in view.objects(NODE):
            if host := node.labels.get(self._host_label):
                per_host[host] += per_node[node.name]
        return per_host


def _gauge(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(name, description, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
