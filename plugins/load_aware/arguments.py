"""Where load comes from, and how long it is believed."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta

from scheduler.framework import Arguments
from scheduler.objects.duration import Duration

_SHORTEST_POLL_SECONDS = 0.1
_MAX_SAMPLES = 120


class MetricProvider(Arguments, frozen=True):
    type: Literal["KubernetesMetricsServer", "Prometheus"] = "KubernetesMetricsServer"
    address: str = ""
    token: str = ""
    token_file: str = ""
    ca_file: str = ""
    insecure_skip_verify: bool = False
    cpu_query: str = "instance:node_cpu:ratio"
    memory_query: str = "instance:node_memory_utilisation:ratio"
    node_label: Annotated[str, Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]*\Z")] = "instance"

    def __post_init__(self) -> None:
        if self.token:
            raise ValueError("token would be readable by anyone who can read the configuration: use tokenFile")
        url = urlsplit(self.address)
        if self.type == "Prometheus" and not (url.scheme in ("http", "https") and url.hostname):
            raise ValueError("address must be Prometheus's URL, starting with http:// or https://")
        if self.type != "Prometheus" and self.address:
            raise ValueError("address needs type: Prometheus")


class LoadArgs(Arguments, frozen=True):
    metric_provider: MetricProvider = MetricProvider()
    watcher_address: str = ""
    poll_interval: Duration = Duration(30)
    window: Duration = Duration(300)
    """The mean and the variation are taken over this long."""
    reporting_delay: Duration = Duration(150)
    """How long a new pod takes to show in a figure. The default CPU query is a rate over twice this long."""
    stale_after: Duration = Duration(120)

    def __post_init__(self) -> None:
        if self.watcher_address:
            raise ValueError("watcherAddress is not supported: give load-watcher's own source as metricProvider")
        if self.poll_interval < _SHORTEST_POLL_SECONDS:
            raise ValueError("pollInterval must be at least 100ms")
        if not self.poll_interval <= self.window <= _MAX_SAMPLES * self.poll_interval:
            raise ValueError(f"window must be from 1 to {_MAX_SAMPLES} times pollInterval")
        if self.stale_after <= self.poll_interval:
            raise ValueError("staleAfter must be longer than pollInterval")
