"""`python -m benchmarks.races`: fills a cluster exactly, beside kube-scheduler or under crashes, and judges the end."""

import contextlib
import time
from collections.abc import Callable, Sequence
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

import typer
import urllib3

from scheduler.sandbox.ballast import Ballast
from scheduler.sandbox.client import ApiError
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.manifests import Manifest, node, pod
from scheduler.sandbox.outcome import overfull_nodes
from scheduler.sandbox.processes import LOOPBACK, Process, free_port
from scheduler.sandbox.waiting import wait_for

PODS_PER_NODE = 8
NODES_PER_WAVE = 5
PATIENCE_SECONDS = 120
RIVALS = ("ballast", "default-scheduler")
SHORT_LEASE = {
    "leaderElection": {
        "leaderElect": True,
        "resourceNamespace": "default",
        "leaseDuration": "6s",
        "renewDeadline": "4s",
        "retryPeriod": "500ms",
    }
}


class Ending(NamedTuple):
    overfull_nodes: int
    unbound_pods: int
    refused: int = 0
    """By the guard."""
    failed_open: int = 0


def guarded(
    sandbox: Sandbox, config: Manifest | None = None, flags: Sequence[str] = (), kubeconfig: Path | None = None
) -> Ballast:
    return Ballast(sandbox, config, [f"--guard-listen={LOOPBACK}:{free_port()}", *flags], kubeconfig)


def wait_until_guarding(ballast: Ballast) -> None:
    wait_for(lambda: ballast.metric("ballast_guard_reachable"), "the API server to call the guard")


def calls_failed_open(sandbox: Sandbox) -> int:
    """Bindings that the API server admitted for want of the guard's answer."""
    lines = sandbox.send("GET", "/metrics").data.splitlines()
    return sum(
        int(line.split()[-1]) for line in lines if line.startswith(b"apiserver_admission_webhook_fail_open_count")
    )


def start_as_itself(sandbox: Sandbox) -> Process:
    """kube-scheduler, as in a real cluster. An administrator's requests would skip the API server's queues."""
    own = sandbox.user_kubeconfig("system:kube-scheduler")
    return sandbox.start_kube_scheduler({"clientConnection": {"kubeconfig": str(own)}})


def fill_exactly(sandbox: Sandbox, nodes: int, schedulers: Sequence[str] = ("ballast",), first: int = 0) -> None:
    sandbox.create_many(node(f"node-{n}", cpu=PODS_PER_NODE) for n in range(first, first + nodes))
    names = range(first * PODS_PER_NODE, (first + nodes) * PODS_PER_NODE)
    sandbox.create_many(pod(f"pod-{n}", cpu=1, scheduler=schedulers[n % len(schedulers)]) for n in names)


def in_waves(sandbox: Sandbox, nodes: int, guard: bool = True) -> Ending:
    """Each has every other pod. They clash only over the last slots, so the cluster is filled a few nodes at a time."""
    ballast, _ = _start_rivals(sandbox, guard)
    failed_before = calls_failed_open(sandbox)
    for first in range(0, nodes, NODES_PER_WAVE):
        fill_exactly(sandbox, min(NODES_PER_WAVE, nodes - first), RIVALS, first)
        if not _all_are_bound(sandbox):
            break
    return _race_ending(sandbox, ballast, failed_before)


def all_at_once(sandbox: Sandbox, nodes: int) -> Ending:
    """Both are held still until every pod is there."""
    ballast, kube_scheduler = _start_rivals(sandbox, guard=True)
    for rival in (ballast, kube_scheduler):
        rival.freeze()
    fill_exactly(sandbox, nodes, RIVALS)
    failed_before = calls_failed_open(sandbox)
    for rival in (ballast, kube_scheduler):
        rival.resume()
    return _race_ending(sandbox, ballast, failed_before)


def _start_rivals(sandbox: Sandbox, guard: bool) -> tuple[Ballast, Process]:
    ballast = (guarded(sandbox) if guard else Ballast(sandbox)).start(wait=False)
    kube_scheduler = start_as_itself(sandbox)
    ballast.wait_until_ready()
    if guard:
        wait_until_guarding(ballast)
    return ballast, kube_scheduler


def _race_ending(sandbox: Sandbox, ballast: Ballast, failed_before: int) -> Ending:
    ending = _ending(sandbox)
    refused = int(ballast.metric("ballast_guard_bindings_total", result="refused"))
    return ending._replace(refused=refused, failed_open=calls_failed_open(sandbox) - failed_before)


def killing_ballast(sandbox: Sandbox, nodes: int) -> Ending:
    fill_exactly(sandbox, nodes)
    ballast = guarded(sandbox).start(wait=False)
    for _ in range(3):
        _wait_for_mid_burst(sandbox, nodes)
        ballast.restart(wait=False)
    return _ending(sandbox)


def killing_the_api_server(sandbox: Sandbox, nodes: int) -> Ending:
    fill_exactly(sandbox, nodes)
    guarded(sandbox).start(wait=False)
    for _ in range(3):
        _wait_for_mid_burst(sandbox, nodes)
        # It takes Bindings before it says that it is ready, and the burst could be over by then.
        sandbox.apiserver.restart(wait=False)
        wait_for(lambda: _version(sandbox), "the API server to answer", interval=0.01)
    sandbox.apiserver.wait_until_ready()
    return _ending(sandbox)


def freezing_the_leader(sandbox: Sandbox, nodes: int) -> Ending:
    """It resumes in the middle of its successor's burst."""
    fill_exactly(sandbox, nodes)
    leader = guarded(sandbox, SHORT_LEASE).start(wait=False)
    _wait_for_mid_burst(sandbox, nodes)
    leader.freeze()
    successor = guarded(sandbox, SHORT_LEASE).start()
    wait_for(lambda: successor.metric("ballast_bindings_total", result="bound"), "the successor to bind a pod")
    leader.resume()
    return _ending(sandbox)


def _wait_for_mid_burst(sandbox: Sandbox, nodes: int) -> None:
    """Each Binding moves the store's version on."""
    wanted = _version(sandbox) + nodes
    wait_for(lambda: _version(sandbox) >= wanted, "the burst to be under way", interval=0.01)
    if not _unbound(sandbox, limit=1):
        raise typer.BadParameter("the burst was over before the fault: give more nodes")


def _version(sandbox: Sandbox) -> int:
    """The store's version, or 0 while the API server is starting."""
    with contextlib.suppress(ApiError, urllib3.exceptions.HTTPError):
        return int(sandbox.request("GET", "/api/v1/namespaces", limit=1)["metadata"]["resourceVersion"])
    return 0


def _unbound(sandbox: Sandbox, limit: int | None = None) -> int:
    return len(sandbox.request("GET", "/api/v1/pods", fieldSelector="spec.nodeName=", limit=limit)["items"])


def _all_are_bound(sandbox: Sandbox) -> bool:
    with contextlib.suppress(TimeoutError):
        return wait_for(lambda: not _unbound(sandbox, limit=1), "every pod to be bound", PATIENCE_SECONDS, interval=0.2)
    return False


def _ending(sandbox: Sandbox) -> Ending:
    _all_are_bound(sandbox)
    return Ending(len(overfull_nodes(sandbox.list("Node"), sandbox.list("Pod"))), _unbound(sandbox))


class Scenario(StrEnum):
    RACE = auto()
    BACKLOGS = auto()
    UNGUARDED = auto()
    KILLS = auto()
    OUTAGES = auto()
    FREEZE = auto()


SCENARIOS: dict[Scenario, Callable[[Sandbox, int], Ending]] = {
    Scenario.RACE: in_waves,
    Scenario.BACKLOGS: all_at_once,
    Scenario.UNGUARDED: lambda sandbox, nodes: in_waves(sandbox, nodes, guard=False),
    Scenario.KILLS: killing_ballast,
    Scenario.OUTAGES: killing_the_api_server,
    Scenario.FREEZE: freezing_the_leader,
}


def main(scenario: Scenario, nodes: int = 300, runs: int = 10) -> None:
    """Each run has a fresh control plane. Fails if any ends with an overfull node or an unbound pod."""
    clean = 0
    for _ in range(runs):
        started = time.monotonic()
        with Sandbox() as sandbox:
            overfull, unbound, refused, failed_open = SCENARIOS[scenario](sandbox, nodes)
        clean += not (overfull or unbound)
        ending = f"{overfull} overfull nodes, {unbound} unbound pods"
        if scenario in (Scenario.RACE, Scenario.BACKLOGS):
            ending += f", {refused} Bindings refused, {failed_open} calls failed open"
        print(f"{ending} ({time.monotonic() - started:.0f} s)", flush=True)
    print(f"{scenario}: {clean} of {runs} runs filled all {nodes * PODS_PER_NODE} slots exactly")
    raise typer.Exit(int(clean < runs))


if __name__ == "__main__":
    typer.run(main)
