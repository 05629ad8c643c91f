"""Times the commands that ask about a cluster, from start to exit: `python -m benchmarks.questions`."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from random import Random

import yaml

from scheduler.analysis.kinds import kinds_to_read
from scheduler.analysis.saving import saved
from scheduler.analysis.snapshot import Snapshot
from scheduler.sandbox.client import concurrently
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.kubelets import running_status
from scheduler.sandbox.manifests import (
    Manifest,
    deployment,
    merged,
    namespace,
    nodes_on_hosts,
    pod,
    replica_set,
    replicas_of,
)

NODES_PER_HOST, REPLICAS, NAMESPACES = 10, 10, 100
_CONTAINER = {
    "env": [{"name": f"SETTING_{number}", "value": f"value-{number}"} for number in range(5)],
    "ports": [{"name": "http", "containerPort": 8080}],
    "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
}
_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{name}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for name in ("not-ready", "unreachable")
]


def cluster(size: int) -> list[Manifest]:
    """As many ReplicaSets as nodes, and one pod that fits nowhere."""
    random, nodes = Random(0), nodes_on_hosts([NODES_PER_HOST] * (size // NODES_PER_HOST), zones=3, cpu=16)
    owners, pods = [], []
    for number in range(size):
        labels = {"app": f"app-{number}", "pod-template-hash": "5d9c"}
        cpu, team = f"{random.randrange(50, 800, 50)}m", f"team-{number % NAMESPACES}"
        template = pod("", cpu, namespace=team, labels=labels, container=_CONTAINER, spec={"tolerations": _TOLERATIONS})
        owners.append(replica_set(f"app-{number}-5d9c", REPLICAS, template))
        for replica in replicas_of(owners[-1]):
            where = {"nodeName": random.choice(nodes)["metadata"]["name"]}
            pods.append(merged(replica, {"spec": where, "status": running_status(replica)}))
    return [*(namespace(f"team-{number}") for number in range(NAMESPACES)), *nodes, *owners, *pods, pod("big", cpu=17)]


@contextmanager
def source_of(objects: list[Manifest], form: str, folder: Path) -> Iterator[str]:
    """The option that gives a command these objects."""
    if form == "live":
        with Sandbox() as sandbox:
            for _, batch in groupby(objects, key=lambda each: each["kind"]):
                concurrently(sandbox.create, batch)
            yield f"--kubeconfig={sandbox.kubeconfig}"
        return
    path, listed = folder / form, {"apiVersion": "v1", "items": objects, "kind": "List"}
    if form == "snapshot":
        path.write_bytes(b"".join(saved(Snapshot.of(objects), kinds_to_read())))
    else:
        text = json.dumps(listed, indent=4)
        path.write_text(text if form == "json" else yaml.dump(json.loads(text), Dumper=yaml.CSafeDumper))
    print(f"{path.stat().st_size / 2**20:.0f} MiB", flush=True)
    yield f"--cluster={path}"


def measure(arguments: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    started, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, "-m", "scheduler", *arguments], capture_output=True, text=True, check=False)
    if done.stderr:
        raise SystemExit(done.stderr)
    return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", nargs="?", default="snapshot", choices=["snapshot", "json", "yaml", "live"])
    parser.add_argument("--nodes", type=int, default=5000, help=f"with {REPLICAS} pods for each")
    parser.add_argument("--runs", type=int, default=3, help="the median is given")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        source_of(cluster(options.nodes), options.form, Path(folder)) as given,
    ):
        (workload := Path(folder, "web.json")).write_text(json.dumps(deployment("web", 1000)))
        for name, arguments in {
            "--help": ["--help"],
            "explain": ["explain", "big", given],
            "audit": ["audit", given],
            "plan of 1,000": ["plan", "-f", str(workload), given],
        }.items():
            clock, cpu = map(statistics.median, zip(*(measure(arguments) for _ in range(options.runs)), strict=True))
            print(f"{name:15} {clock:5.2f} s, {cpu:5.2f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
