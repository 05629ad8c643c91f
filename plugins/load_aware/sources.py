"""Reads each node's load, as a share of the node. A source raises CallError or ValueError if it has no answer."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

import msgspec
import numpy as np

from plugins.load_aware.arguments import LoadArgs
from scheduler.framework import ApiCall, CallError, HttpCall, Pause, Response, Scores, Steps, Tls, View
from scheduler.objects.quantity import Quantity, amount
from scheduler.objects.resources import CPU

_TIMEOUT_SECONDS = 20.0
_NODES_BETWEEN_PAUSES = 250
_NODE_METRICS = "/apis/metrics.k8s.io/v1beta1/nodes"
_ADVICE = {
    403: ": add the right to list nodes in metrics.k8s.io to the chart's extraRules",
    404: ": install metrics-server",
    503: ": check that metrics-server is running",
}


class Load(NamedTuple):
    """Axes: resource, row of the view as it is on return. The mean is NaN where there is no figure."""

    mean: Scores
    deviation: Scores


class _Series(msgspec.Struct):
    metric: dict[str, str]
    value: tuple[float, str]


class _Vector(msgspec.Struct):
    result: list[_Series]


class _QueryReply(msgspec.Struct):
    data: _Vector


class Prometheus:
    def __init__(self, args: LoadArgs, resources: Sequence[str], with_deviation: bool) -> None:
        self._provider = provider = args.metric_provider
        self._queries = [provider.cpu_query if resource == CPU else provider.memory_query for resource in resources]
        self._range = f"{round(args.window * 1000)}ms:{round(args.poll_interval * 1000)}ms"
        self._with_deviation = with_deviation

    def read(self, view: View) -> Steps[Load]:
        means, deviations = [], []
        for query in self._queries:
            means.append((yield from self._over_time("avg", query)))
            deviations.append((yield from self._over_time("stddev", query)) if self._with_deviation else {})
        return Load(_by_row(means, view), _by_row(deviations, view))

    def _over_time(self, function: str, query: str) -> Steps[dict[str, float]]:
        provider = self._provider
        # The line break ends any comment in the query.
        current = f"max by ({provider.node_label}) ({query}\n)"
        # A node that has stopped reporting still has a past, which `and` leaves out.
        parameters = urlencode({"query": f"{function}_over_time({current}[{self._range}]) and {current}"})
        url = f"{provider.address.rstrip('/')}/api/v1/query?{parameters}"
        tls = Tls(ca_file=provider.ca_file, insecure=provider.insecure_skip_verify)
        response: Response = yield HttpCall("GET", url, None, _TIMEOUT_SECONDS, tls, provider.token_file)
        if not response.ok:
            raise CallError(f"Prometheus answered {response.status}: {response.body[:300].decode(errors='replace')}")
        series = msgspec.json.decode(response.body, type=_QueryReply).data.result
        # An instance may have a port, and a node's name never has a colon.
        return {each.metric.get(provider.node_label, "").partition(":")[0]: float(each.value[1]) for each in series}


class _Named(msgspec.Struct):
    name: str


class _NodeMetrics(msgspec.Struct):
    metadata: _Named
    timestamp: str
    usage: dict[str, Quantity]


class _NodeMetricsList(msgspec.Struct):
    items: list[_NodeMetrics] | None = None


class MetricsApi:
    """It gives only the latest use, so the past is kept here."""

    def __init__(self, args: LoadArgs, resources: Sequence[str]) -> None:
        self._args = args
        self._resources = resources
        self._samples: deque[tuple[float, list[dict[str, float]]]] = deque()
        self._first_seen: dict[tuple[str, str], float] = {}
        """By node and timestamp. A figure whose timestamp stops moving is stale, whatever the two clocks say."""

    def read(self, view: View) -> Steps[Load]:
        response: Response = yield ApiCall("GET", _NODE_METRICS)
        if not response.ok:
            advice = _ADVICE.get(response.status, "")
            raise CallError(f"the API server answered {response.status} for {_NODE_METRICS}{advice}")
        items = msgspec.json.decode(response.body, type=_NodeMetricsList).items or []
        now = view.now()
        keys = [(item.metadata.name, item.timestamp) for item in items]
        self._first_seen = {key: self._first_seen.get(key, now) for key in keys}
        fresh = [i for i, key in zip(items, keys, strict=True) if now - self._first_seen[key] < self._args.stale_after]
        sample: list[dict[str, float]] = [{} for _ in self._resources]
        for count, item in enumerate(fresh, 1):
            for name, by_node in zip(self._resources, sample, strict=True):
                if name in item.usage:
                    by_node[item.metadata.name] = amount(name, item.usage[name])
            if count % _NODES_BETWEEN_PAUSES == 0:
                yield Pause()
        self._samples.append((now, sample))
        while self._samples[0][0] <= now - self._args.window:
            self._samples.popleft()
        return self._summary(view)

    def _summary(self, view: View) -> Load:
        allocatable = np.array([view.nodes.allocatable[name] for name in self._resources])
        # Axes: sample, resource, row.
        shares = np.array([_by_row(sample, view) for _, sample in self._samples]) / np.maximum(allocatable, 1)
        reporting = ~np.isnan(shares[-1])
        shares = np.where(reporting, shares, 0)
        return Load(np.where(reporting, np.nanmean(shares, axis=0), math.nan), np.nanstd(shares, axis=0))


def _by_row(figures: Sequence[dict[str, float]], view: View) -> Scores:
    return np.array([[by_node.get(name, math.nan) for name in view.nodes.names] for by_node in figures], np.float64)
