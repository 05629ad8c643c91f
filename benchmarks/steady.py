"""A scheduler in a large, quiet cluster: its memory, its start-up and the latency of a lone pod."""

import time
from dataclasses import dataclass

import numpy as np

from benchmarks.backlog import NODES_ONLY, PREPARED, WrongOutcomeError, restore_prepared
from benchmarks.contestants import Contestant, longest_stall_ms, resident_megabytes
from benchmarks.observer import Observer
from benchmarks.workloads import Size, node_name
from scheduler.sandbox.client import concurrently
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.kubelets import running_status
from scheduler.sandbox.manifests import Manifest, merged, pod, replica_set, replicas_of

REPLICAS = 50
LONE_PODS = 100
PAUSE_SECONDS = 0.05
_REALISTIC_CONTAINER = {
    "env": [{"name": f"SETTING_{number}", "value": f"the-value-of-setting-{number}"} for number in range(20)],
    "ports": [{"name": "http", "containerPort": 8080}],
    "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
    "livenessProbe": {"httpGet": {"path": "/live", "port": "http"}},
}


@dataclass(frozen=True)
class SteadyResult:
    resident_mb: float
    first_decision_seconds: float
    lone_pod_median_ms: float
    lone_pod_p99_ms: float
    longest_stall_ms: float | None


def prepare(sandbox: Sandbox, size: Size, running: int, realistic: bool) -> None:
    """Save a cluster of ReplicaSets' bound pods and one pending pod. Realistic pods add settings and a status."""

    def create(numbered: tuple[int, Manifest]) -> None:
        serial, replica = numbered
        sandbox.create(merged(replica, {"spec": {"nodeName": node_name(serial % size.nodes)}}))
        if realistic:
            sandbox.patch_status("Pod", replica["metadata"]["name"], running_status(replica))

    sandbox.restore(NODES_ONLY)
    container = _REALISTIC_CONTAINER if realistic else None
    owners = sandbox.create_many(
        replica_set(f"service-{first}", min(REPLICAS, running - first), pod("running", container=container))
        for first in range(0, running, REPLICAS)
    )
    concurrently(create, enumerate(replica for owner in owners for replica in replicas_of(owner)))
    sandbox.create(pod("first"))
    sandbox.save(PREPARED)


def run(sandbox: Sandbox, contestant: Contestant) -> SteadyResult:
    restore_prepared(sandbox)
    with contestant.process(sandbox) as process, Observer(sandbox, "Pod", "spec.nodeName!=") as bound:

        def seconds_until_bound(name: str, count: int, since: float) -> float:
            if not bound.wait_for(count, process):
                raise WrongOutcomeError(f"it did not bind the pod {name}")
            return bound.seen[name] - since

        launched = time.monotonic()
        process.start(wait=False)
        first_decision = seconds_until_bound("first", 1, launched)
        time.sleep(1)
        latencies = []
        for number in range(LONE_PODS):
            time.sleep(PAUSE_SECONDS)
            created = time.monotonic()
            sandbox.create(pod(f"lone-{number}"))
            latencies.append(seconds_until_bound(f"lone-{number}", number + 2, created) * 1000)
        median, p99 = np.percentile(latencies, [50, 99]).tolist()
        return SteadyResult(resident_megabytes(process), first_decision, median, p99, longest_stall_ms(process))
