"""Times the offline commands, start to exit, on a made-up snapshot: `python -m benchmarks.questions`."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

import msgspec

from scheduler.analysis.kinds import kinds_to_read
from scheduler.analysis.saving import saved
from scheduler.analysis.snapshot import Snapshot
from scheduler.sandbox.manifests import Manifest, deployment, merged, nodes_on_hosts, pod, replica_set, replicas_of

HOSTS, NODES_PER_HOST, SERVICES, REPLICAS = 500, 10, 5000, 10
RUNS = 3
_READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def cluster() -> Iterator[Manifest]:
    random, nodes = Random(0), nodes_on_hosts([NODES_PER_HOST] * HOSTS, zones=3, cpu=16, memory="64Gi")
    yield from nodes
    for number in range(SERVICES):
        labels = {"app": f"app-{number}", "pod-template-hash": "5d9c"}
        cpu, namespace = f"{random.randrange(50, 800, 50)}m", f"team-{number % 100}"
        owner = replica_set(f"app-{number}-5d9c", REPLICAS, pod("", cpu, namespace=namespace, labels=labels))
        yield owner
        for replica in replicas_of(owner):
            yield merged(replica, {"spec": {"nodeName": random.choice(nodes)["metadata"]["name"]}, "status": _READY})
    yield pod("big", cpu=17)


def measure(arguments: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    started, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, "-m", "scheduler", *arguments], capture_output=True, text=True, check=False)
    if done.stderr:
        raise SystemExit(done.stderr)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        snapshot, workload = Path(folder, "cluster.json"), Path(folder, "web.json")
        snapshot.write_bytes(b"".join(saved(Snapshot.of(cluster()), kinds_to_read())))
        workload.write_bytes(msgspec.json.encode(deployment("web", 1000)))
        offline = ["--cluster", str(snapshot)]
        for name, arguments in {
            "--help": ["--help"],
            "explain": ["explain", "big", *offline],
            "audit": ["audit", *offline],
            "plan of 1,000": ["plan", "-f", str(workload), *offline],
        }.items():
            clock, cpu = map(statistics.median, zip(*(measure(arguments) for _ in range(RUNS)), strict=True))
            print(f"{name:15} {clock:5.2f} s, {cpu:5.2f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
