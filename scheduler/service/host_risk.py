"""The audit of Ballast's own services, repeated in the background, as metrics. A migration can undo good placement."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from scheduler.analysis.audit import Audit, audit_in_steps
from scheduler.analysis.services import Risk, host_label_of
from scheduler.engine.engine import Engine

_SLICE_SECONDS = 0.002
_LEAST_REST_SECONDS = 2.0
_REST_PER_EFFORT = 100

log = logging.getLogger(__name__)


class HostRisk(Collector):
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._latest = Audit(True, 0, 0, [], [], [])

    async def keep_auditing(self) -> None:
        """It takes about a hundredth of one core."""
        effort = 0.0
        while True:
            await asyncio.sleep(max(_LEAST_REST_SECONDS, _REST_PER_EFFORT * effort))
            try:
                effort = await self._audit() if self._engine.synced else 0.0
            except Exception:
                log.exception("The audit failed, so its metrics are out of date")

    def collect(self) -> Iterator[Metric]:
        audit = self._latest
        about = "Pairs of a host and a service that its loss would harm."
        by_risk = GaugeMetricFamily("ballast_audit_findings", about, labels=["risk", "avoidable"])
        counts = Counter((finding.risk, finding.avoidable) for finding in audit.findings)
        for risk in Risk:
            for avoidable in (True, False):
                by_risk.add_metric([risk.value, str(avoidable).lower()], counts[risk, avoidable])
        yield by_risk
        by_host = GaugeMetricFamily("ballast_audit_host_findings", "The avoidable ones, by host.", labels=["host"])
        for host, count in {"": 0, **Counter(each.host or "" for each in audit.findings if each.avoidable)}.items():
            by_host.add_metric([host], count)
        yield by_host
        yield GaugeMetricFamily("ballast_audit_unknown_nodes", "Nodes with no known host.", len(audit.unknown_nodes))
        about = "Services that are at risk if nodes with no known host share one."
        yield GaugeMetricFamily("ballast_audit_unverified_services", about, len(audit.unverified))

    async def _audit(self) -> float:
        """Gives the seconds of work that it took."""
        engine, effort = self._engine, 0.0
        steps = audit_in_steps(engine.view, host_label_of(engine.profiles.values()), schedulers=engine.profiles.keys())
        while True:
            started = time.monotonic()
            try:
                while time.monotonic() - started < _SLICE_SECONDS:
                    next(steps)
            except StopIteration as end:
                self._latest = end.value
                return effort
            effort += time.monotonic() - started
            await asyncio.sleep(_SLICE_SECONDS)
