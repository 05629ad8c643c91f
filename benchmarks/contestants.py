"""The programs that are compared. All answer to the name `ballast`, so all get the very same pods."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

from scheduler.sandbox.ballast import Ballast
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.processes import Process


@dataclass(frozen=True)
class Contestant:
    name: str
    process: Callable[[Sandbox], Process]
    writes_events: bool = True


def _binder(*flags: str) -> Callable[[Sandbox], Process]:
    script = Path(__file__).with_name("binder.py")
    return lambda sandbox: Process(sandbox.workspace, "binder", [sys.executable, script, sandbox.kubeconfig, *flags])


KUBE_SCHEDULER = Contestant(
    "kube-scheduler", lambda on: on.kube_scheduler({"profiles": [{"schedulerName": "ballast"}]})
)
BALLAST = Contestant("ballast", Ballast)
SCHEDULERS = (KUBE_SCHEDULER, BALLAST)
CEILINGS = (
    Contestant("without Events", _binder(), writes_events=False),
    Contestant("with Events", _binder("--events")),
)


def cpu_seconds(*processes: Process) -> float:
    """By Linux's clock for each process, as `clock_getcpuclockid` numbers them. psutil counts in steps of 10 ms."""
    return sum(time.clock_gettime(~process.pid << 3 | 2) for process in processes)


def resident_megabytes(process: Process) -> float:
    return psutil.Process(process.pid).memory_info().rss / 1e6


def longest_stall_ms(process: Process) -> float | None:
    """An upper bound on the longest stall of Ballast's event loop since it started: its histogram's top used bucket."""
    if not isinstance(process, Ballast):
        return None
    buckets = process.samples("ballast_event_loop_stall_seconds_bucket")
    return next(float(bucket.labels["le"]) for bucket in buckets if bucket.value == buckets[-1].value) * 1000
