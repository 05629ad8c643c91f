"""`python -m benchmarks.failover`: how long no pod is bound after the leader is stopped in mid-burst."""

import signal
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from scheduler.sandbox.ballast import Ballast
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.waiting import wait_for

NODES, PODS_PER_NODE = 100, 8
RUNS = 5


def _bound_by(replica: Ballast) -> float:
    return replica.metric("ballast_bindings_total", result="bound")


def fail_over(sandbox: Sandbox, replicas: Sequence[Ballast], stop: signal.Signals) -> float:
    """Fill the cluster exactly, stopping the leader on the way. Returns the seconds until the standby bound a pod."""
    sandbox.create_many(node(f"node-{n}", cpu=PODS_PER_NODE) for n in range(NODES))
    pods = [pod(f"pod-{n}", cpu=1) for n in range(NODES * PODS_PER_NODE)]
    leader = wait_for(lambda: next((each for each in replicas if each.metric("ballast_leader")), None), "a leader")
    [standby] = [each for each in replicas if each is not leader]

    with ThreadPoolExecutor(1) as background:
        # The last pod is kept back, so that the standby has work however fast the leader was.
        burst = background.submit(sandbox.create_many, pods[:-1])
        wait_for(lambda: _bound_by(leader) >= len(pods) / 4, "the burst to be under way")
        leader.send(stop)
        stopped = time.monotonic()
        last = background.submit(lambda: (leader.wait(), sandbox.create(pods[-1])))
        wait_for(lambda: _bound_by(standby), "the standby to bind a pod")
        seconds = time.monotonic() - stopped
        burst.result()
        last.result()
    return seconds


def main() -> None:
    election = {"leaderElection": {"leaderElect": True, "resourceNamespace": "default"}}
    for stop in (signal.SIGTERM, signal.SIGKILL):
        times = []
        for _ in range(RUNS):
            with Sandbox() as sandbox:
                times.append(fail_over(sandbox, [Ballast(sandbox, election).start() for _ in range(2)], stop))
        print(f"{stop.name}: {min(times):.1f} to {max(times):.1f} s in {RUNS} runs")


if __name__ == "__main__":
    main()
