"""`python -m benchmarks.guard`: what the binding guard costs kube-scheduler.

Pods in kube-system are exempt from it. So equal pods in two namespaces, taken in turn, differ in the guard alone.
"""

import itertools
import json
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.observer import Observer
from benchmarks.races import calls_failed_open, guarded, start_as_itself, wait_until_guarding
from scheduler.objects.errors import UserError
from scheduler.sandbox.ballast import Ballast
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.manifests import Manifest, node, pod
from scheduler.sandbox.processes import Process
from scheduler.sandbox.waiting import wait_for

GUARDED, EXEMPT, BALLASTS = "default", "kube-system", "kube-public"
BOUND = "spec.nodeName!="
PAIRS_PER_SECOND = 40
PAIRS_BETWEEN_LOOKS = 10
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "namespaces": [GUARDED, EXEMPT], "resources": [{"resources": ["pods/binding"]}]}],
}


class Comparison:
    def __init__(self, sandbox: Sandbox, audit_log: Path, as_administrator: bool) -> None:
        self._sandbox = sandbox
        self._audit_log = audit_log
        self._kube_scheduler = sandbox.start_kube_scheduler() if as_administrator else start_as_itself(sandbox)
        self._serial = itertools.count()
        self._failed = 0

    def latency(self, title: str, is_over: Callable[[int], bool]) -> None:
        """The time of each Binding in the API server, from its audit log. `is_over` is told the pairs so far."""
        skipped, pairs = len(self._audit_log.read_text().splitlines()), 0
        with Observer(self._sandbox, "Pod", f"{BOUND},spec.schedulerName=default-scheduler") as bound:
            while not is_over(pairs):
                for _ in range(PAIRS_BETWEEN_LOOKS):
                    pairs += 1
                    for namespace in (GUARDED, EXEMPT) if pairs % 2 else (EXEMPT, GUARDED):
                        self._sandbox.create(self._pod(namespace))
                        time.sleep(0.5 / PAIRS_PER_SECOND)
            _wait(bound, 2 * pairs, self._kube_scheduler)
        if not pairs:
            raise UserError("the burst was over before the first pod: give a larger --burst")
        times: dict[str, list[float]] = {GUARDED: [], EXEMPT: []}
        for entry in map(json.loads, self._audit_log.read_text().split("\n")[skipped:-1]):
            began, ended = map(datetime.fromisoformat, (entry["requestReceivedTimestamp"], entry["stageTimestamp"]))
            times[entry["objectRef"]["namespace"]].append((ended - began).total_seconds() * 1000)
        with_guard, without = (f"{median(each):.1f} / {quantiles(each, n=10)[-1]:.1f}" for each in times.values())
        added = median(times[GUARDED]) - median(times[EXEMPT])
        spread = f"median / 90th percentile: {with_guard} ms with the guard, {without} ms without"
        self._report(f"{title}: adds {added:.1f} ms at the median of {pairs} pairs ({spread})")

    def throughput(self, pods: int) -> None:
        """Backlogs, made while kube-scheduler is held still. The order evens out the filling of the cluster."""
        seconds = dict.fromkeys((GUARDED, EXEMPT), 0.0)
        for namespace in (EXEMPT, GUARDED, GUARDED, EXEMPT):
            self._kube_scheduler.freeze()
            self._sandbox.create_many([self._pod(namespace) for _ in range(pods)])
            with Observer(self._sandbox, "Pod", BOUND) as bound:
                self._kube_scheduler.resume()
                _wait(bound, pods, self._kube_scheduler)
            seconds[namespace] += max(bound.seen.values()) - min(bound.seen.values())
        with_guard, without = (2 * pods / each for each in seconds.values())
        self._report(f"Throughput: {with_guard:.0f} pods/s with the guard, {without:.0f} without")

    def burst(self, ballast: Ballast, pods: int, asked: bool) -> None:
        """Ballast starts on a backlog, and makes way if the guard is asked."""

        def bound() -> float:
            return ballast.metric("ballast_bindings_total", result="bound")

        def is_over(_: int = 0) -> bool:
            return bound() >= 0.9 * pods

        ballast.stop()
        self._sandbox.create_many([pod(f"ours-{next(self._serial)}", namespace=BALLASTS) for _ in range(pods)])
        wait_until_guarding(ballast.start())
        before, started = bound(), time.monotonic()
        if asked:
            self.latency("Ballast in a burst", is_over)
        else:
            wait_for(is_over, "the burst to end", interval=0.5)
        rate = (bound() - before) / (time.monotonic() - started)
        print(f"Ballast's burst: {rate:.0f} pods/s while the guard is {'asked' if asked else 'not asked'}", flush=True)
        wait_for(lambda: bound() == pods, "the last of the burst")

    def _report(self, line: str) -> None:
        """A call that fails open would flatter the figures, so each says how many did."""
        before, self._failed = self._failed, calls_failed_open(self._sandbox)
        print(f"{line}; {self._failed - before} calls failed open", flush=True)

    def _pod(self, namespace: str) -> Manifest:
        return pod(f"theirs-{next(self._serial)}", namespace=namespace, scheduler="default-scheduler")


def _wait(observer: Observer, count: int, scheduler: Process) -> None:
    if not observer.wait_for(count, scheduler):
        raise UserError(f"{scheduler.name} bound only {len(observer.seen)} of {count} pods")


def main(
    nodes: int = 500,
    pairs: Annotated[int, typer.Option(help="Of lone pods, while Ballast is idle.")] = 200,
    backlog: Annotated[int, typer.Option(help="kube-scheduler's, in each of four rounds.")] = 1500,
    burst: Annotated[int, typer.Option(help="Ballast's backlog.")] = 6000,
    as_administrator: Annotated[bool, typer.Option(help="kube-scheduler skips the API server's queues.")] = False,
) -> None:
    """Print the latency that the guard adds, with Ballast idle and in a burst, and what it costs in throughput."""
    with TemporaryDirectory() as folder:
        policy, audit_log = Path(folder, "policy.json"), Path(folder, "audit.log")
        policy.write_text(json.dumps(AUDIT_POLICY))
        with Sandbox(apiserver_flags=[f"--audit-policy-file={policy}", f"--audit-log-path={audit_log}"]) as sandbox:
            sandbox.create_many(node(f"node-{n}", cpu=16) for n in range(nodes))
            comparison = Comparison(sandbox, audit_log, as_administrator)
            ballast = guarded(sandbox).start()
            wait_until_guarding(ballast)
            comparison.latency("Ballast idle", lambda so_far: so_far >= pairs)
            comparison.throughput(backlog)

            for asked in (True, False):
                comparison.burst(ballast, burst, asked)


if __name__ == "__main__":
    typer.run(main)
