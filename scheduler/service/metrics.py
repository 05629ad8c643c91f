"""Prometheus metrics. Every series that an alert needs exists from the start, and no label holds a pod's name."""

import asyncio
import functools
import time
from typing import Any, get_args

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from scheduler.engine.messages import Attempted, Cause, Refusal

RESULTS = ("scheduled", "unschedulable", "error")
FAILED_STATUS = {"unschedulable": "Unschedulable", "error": "Error"}
MANY_ATTEMPTS = 15
TICK_SECONDS = 0.05


def _doubling(start: float, count: int) -> list[float]:
    return [start * 2**power for power in range(count)]


@functools.cache
def _series(metric: Any, *labels: str) -> Any:
    """`metric.labels` is too slow to call several times for every pod."""
    return metric.labels(*labels)


class Metrics:
    """What is counted as it happens. The `scheduler_` names, labels and buckets are kube-scheduler's."""

    def __init__(self, profiles: list[str]) -> None:
        prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = functools.partial(Counter, registry=self.registry)
        gauge = functools.partial(Gauge, registry=self.registry)
        histogram = functools.partial(Histogram, registry=self.registry)

        self._attempts = counter("scheduler_schedule_attempts_total", "Attempts to place a pod.", ["result", "profile"])
        self._attempt_seconds = histogram(
            "scheduler_scheduling_attempt_duration_seconds",
            "Length of an attempt, with its Binding.",
            ["result", "profile"],
            buckets=_doubling(0.001, 15),
        )
        self._point_seconds = histogram(
            "scheduler_framework_extension_point_duration_seconds",
            "Time in all the plugins of an extension point.",
            ["extension_point", "status", "profile"],
            buckets=_doubling(0.0001, 12),
        )
        self._attempts_needed = histogram(
            "scheduler_pod_scheduling_attempts", "Attempts that a bound pod needed.", buckets=_doubling(1, 5)
        )
        self._pod_seconds = histogram(
            "scheduler_pod_scheduling_sli_duration_seconds",
            "From a pod's first attempt until it is bound.",
            ["attempts"],
            buckets=_doubling(0.01, 20),
        )
        self._preemptions = counter("scheduler_preemption_attempts_total", "Times that preemption was considered.")
        self._victims = histogram("scheduler_preemption_victims", "Victims of a preemption.", buckets=_doubling(1, 7))

        self.leader = gauge("ballast_leader", "1 while this replica decides.")
        self.events_dropped = counter("ballast_events_dropped_total", "Events that were never written.")
        self._requests = counter("ballast_api_requests_total", "API requests.", ["verb", "resource", "code"])
        bindings = counter("ballast_bindings_total", "Bindings by outcome, and tries that were unclear.", ["result"])
        self.bound, self.refused, self.unclear = (bindings.labels(each) for each in ("bound", "refused", "unclear"))
        self._stalls = histogram(
            "ballast_event_loop_stall_seconds", "How late a regular tick ran.", buckets=_doubling(0.001, 15)
        )
        self.guard_enabled = gauge("ballast_guard_enabled", "1 if this replica was told to serve the binding guard.")
        self.guard_reachable = gauge("ballast_guard_reachable", "1 while the API server calls this replica's guard.")
        self._reviews = counter("ballast_guard_bindings_total", "Bindings that the guard saw.", ["result", "cause"])
        self.guard_seconds = histogram(
            "ballast_guard_review_duration_seconds", "The guard's time on a Binding.", buckets=_doubling(0.00025, 13)
        )

        _series(self._reviews, "admitted", "")
        for cause in get_args(Cause):
            for result in ("refused", "observed"):
                _series(self._reviews, result, cause)
        _series(self._pod_seconds, "1")
        for code in ("201", "error"):
            _series(self._requests, "create", "pods/binding", code)
        for profile in profiles:
            for result in RESULTS:
                _series(self._attempts, result, profile)
                _series(self._attempt_seconds, result, profile)
            _series(self._point_seconds, "Filter", "Success", profile)

    def count_request(self, verb: str, resource: str, code: str) -> None:
        _series(self._requests, verb, resource, code).inc()

    def count_review(self, refusal: Refusal | None, enforced: bool) -> None:
        labels = ("refused" if enforced else "observed", refusal.cause) if refusal else ("admitted", "")
        _series(self._reviews, *labels).inc()

    def count_attempt(self, attempt: Attempted) -> None:
        result, profile = attempt.result, attempt.profile
        _series(self._attempts, result, profile).inc()
        _series(self._attempt_seconds, result, profile).observe(attempt.seconds)
        failed_at = None
        if result == "scheduled":
            self._attempts_needed.observe(attempt.attempts)
            attempts = str(attempt.attempts) if attempt.attempts < MANY_ATTEMPTS else f"{MANY_ATTEMPTS}+"
            _series(self._pod_seconds, attempts).observe(attempt.waited)
        else:
            failed_at = next((point for point in reversed(list(attempt.point_seconds)) if point != "PostFilter"), None)
        for point, seconds in attempt.point_seconds.items():
            failed = point == failed_at or (point == "PostFilter" and not attempt.victims)
            status = FAILED_STATUS[result] if failed else "Success"
            _series(self._point_seconds, point, status, profile).observe(seconds)
        if attempt.victims is not None:
            self._preemptions.inc()
        if attempt.victims:
            self._victims.observe(attempt.victims)

    async def measure_stalls(self) -> None:
        while True:
            due = time.monotonic() + TICK_SECONDS
            await asyncio.sleep(TICK_SECONDS)
            self._stalls.observe(max(0.0, time.monotonic() - due))
