"""Times one program on a backlog of pods, and checks what it did."""

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from benchmarks.churn import churn
from benchmarks.contestants import Contestant, cpu_seconds, longest_stall_ms, resident_megabytes
from benchmarks.observer import Observer
from benchmarks.workloads import Size, Workload, queued
from scheduler.sandbox.client import METADATA_ONLY
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.outcome import overfull_nodes
from scheduler.sandbox.waiting import wait_for

NODES_ONLY, PREPARED = "nodes", "prepared"
EVENTS_QUIET_SECONDS = 0.5
EVENTS_GIVEN_UP_SECONDS = 10


class WrongOutcomeError(Exception):
    """The run does not count."""


@dataclass(frozen=True)
class BacklogResult:
    pods_per_second: float
    """From the first decision to the last Binding."""
    pods_per_second_with_events: float
    """From the first decision to the last Event."""
    cpu_ms_per_pod: float
    """From the first decision to the last Event."""
    wait_median_ms: float
    wait_p99_ms: float
    resident_mb: float
    longest_stall_ms: float | None
    start_up_seconds: float
    start_up_cpu_seconds: float
    control_plane_cpu_ms_per_pod: float
    observer_cpu_ms_per_pod: float


def prepare(sandbox: Sandbox, workload: Workload, size: Size) -> set[str]:
    """Save the state from which every contestant starts, and return the names in the backlog."""
    sandbox.restore(NODES_ONLY)
    backlog = sandbox.create_many(queued(workload.prepare(sandbox, size)))
    sandbox.save(PREPARED)
    return {each["metadata"]["name"] for each in backlog}


def restore_prepared(sandbox: Sandbox) -> None:
    """Return once the new API server has filled its caches and is idle."""

    def idle() -> bool:
        before = cpu_seconds(sandbox.apiserver, sandbox.etcd)
        time.sleep(0.25)
        return cpu_seconds(sandbox.apiserver, sandbox.etcd) - before < 0.04

    sandbox.restore(PREPARED)
    wait_for(idle, "the control plane to be idle", timeout=300)


def run(sandbox: Sandbox, workload: Workload, size: Size, names: set[str], contestant: Contestant) -> BacklogResult:
    restore_prepared(sandbox)
    with contestant.process(sandbox) as process, Observer(sandbox, "Pod", "spec.nodeName!=", names) as bound:
        # The first write to any pod starts the clock, as a scheduler may preempt or refuse long before it binds.
        with Observer(sandbox, "Pod") as written:
            launched = time.monotonic()
            process.start(wait=False)
            if not written.wait_for(1, process):
                raise WrongOutcomeError("it decided nothing")
            start_up_cpu, control_plane_cpu = cpu_seconds(process), cpu_seconds(sandbox.apiserver, sandbox.etcd)
            observer_cpu = time.process_time()
        started = min(written.seen.values())
        with _churning(sandbox, size) if workload.churn else contextlib.nullcontext():
            if not bound.wait_for(size.pods, process):
                raise WrongOutcomeError(f"it bound {len(bound.seen)} pods of {size.pods}")
        observer_cpu = time.process_time() - observer_cpu
        waits = np.array([*bound.seen.values()]) - started
        events_ended = _last_event(sandbox, size.pods) if contestant.writes_events else 0
        ms_per_pod = 1000 / size.pods
        result = BacklogResult(
            pods_per_second=size.pods / waits.max(),
            pods_per_second_with_events=size.pods / max(waits.max(), events_ended - started),
            cpu_ms_per_pod=(cpu_seconds(process) - start_up_cpu) * ms_per_pod,
            wait_median_ms=float(np.median(waits)) * 1000,
            wait_p99_ms=float(np.percentile(waits, 99)) * 1000,
            resident_mb=resident_megabytes(process),
            start_up_seconds=started - launched,
            start_up_cpu_seconds=start_up_cpu,
            control_plane_cpu_ms_per_pod=(cpu_seconds(sandbox.apiserver, sandbox.etcd) - control_plane_cpu)
            * ms_per_pod,
            observer_cpu_ms_per_pod=observer_cpu * ms_per_pod,
            longest_stall_ms=longest_stall_ms(process),
        )
    nodes, pods = sandbox.list("Node"), sandbox.list("Pod")
    if overfull := overfull_nodes(nodes, pods):
        raise WrongOutcomeError(f"{len(overfull)} nodes are overfull")
    if broken := workload.broken_rule(nodes, pods):
        raise WrongOutcomeError(broken)
    return result


def _last_event(sandbox: Sandbox, pods: int) -> float:
    """Wait for a Scheduled Event per pod, and return when the last Event came. Nothing watches Events before this."""
    ended = time.monotonic()
    with Observer(sandbox, "Event") as late:
        while True:
            quiet_since = max([ended, *late.seen.values()])
            time.sleep(EVENTS_QUIET_SECONDS)
            if max([ended, *late.seen.values()]) > quiet_since:
                continue
            scheduled = sandbox.request(
                "GET", "/api/v1/events", headers={"Accept": METADATA_ONLY}, fieldSelector="reason=Scheduled"
            )
            if (written := len(scheduled["items"] or ())) >= pods:
                return quiet_since
            if time.monotonic() - quiet_since > EVENTS_GIVEN_UP_SECONDS:
                raise WrongOutcomeError(f"it wrote {written} Scheduled Events for {pods} pods")


@contextlib.contextmanager
def _churning(sandbox: Sandbox, size: Size) -> Iterator[None]:
    stop = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        churning = thread.submit(churn, sandbox, size, stop)
        try:
            yield
        finally:
            stop.set()
            churning.result()
