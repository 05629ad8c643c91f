"""The engine alone, with no API server: how its time and memory grow with the cluster."""

import argparse
import gc
import time
import tracemalloc
from collections.abc import Iterable

from benchmarks.own_features import OWN_FEATURES
from benchmarks.workloads import WORKLOADS, Size, Workload, numbered_node, queued
from scheduler.analysis.simulation import Simulation
from scheduler.analysis.snapshot import Snapshot
from scheduler.engine.config import load_configuration
from scheduler.sandbox.manifests import Manifest, merged

BACKLOGS = WORKLOADS | OWN_FEATURES


class Objects:
    def __init__(self) -> None:
        self.all: dict[tuple[str, str], Manifest] = {}

    def create(self, manifest: Manifest) -> Manifest:
        key = manifest["kind"], manifest["metadata"]["name"]
        self.all[key] = merged(manifest, {"metadata": {"uid": "-".join(key)}})
        return self.all[key]

    def create_many(self, manifests: Iterable[Manifest]) -> list[Manifest]:
        return [self.create(each) for each in manifests]

    def patch_status(self, kind: str, name: str, status: Manifest) -> Manifest:
        return self.create(merged(self.all[kind, name], {"status": status}))


def prepare(workload: Workload, size: Size) -> Snapshot:
    objects = Objects()
    objects.create_many(map(numbered_node, range(size.nodes)))
    objects.create_many(queued(workload.prepare(objects, size)))
    return Snapshot.of(objects.all.values())


def microseconds_per_pod(snapshot: Snapshot, size: Size) -> float:
    simulation = Simulation(snapshot, load_configuration(None), size.seed)
    gc.collect()
    gc.freeze()
    started = time.process_time()
    simulation.settle()
    spent = time.process_time() - started
    gc.unfreeze()
    if len(simulation.placed) < size.pods:
        raise SystemExit(f"only {len(simulation.placed)} of {size.pods} pods were placed")
    return spent / size.pods * 1e6


def peak_megabytes(snapshot: Snapshot, size: Size) -> float:
    """In a run of its own, since tracing is slow. The decoded objects are left out."""
    tracemalloc.start()
    Simulation(snapshot, load_configuration(None), size.seed).settle()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.engine", description=__doc__)
    parser.add_argument("workloads", nargs="+", choices=BACKLOGS)
    parser.add_argument("--nodes", type=int, nargs="+", default=[5000, 50_000])
    parser.add_argument("--pods", type=int, default=4000)
    parser.add_argument("--memory", action="store_true", help="also measure the engine's peak memory")
    arguments = parser.parse_args()
    for key in arguments.workloads:
        for nodes in arguments.nodes:
            size = Size(nodes, arguments.pods, seed=1)
            snapshot = prepare(BACKLOGS[key], size)
            line = f"{key:<16}{nodes:>7,} nodes {microseconds_per_pod(snapshot, size):>7,.0f} µs of CPU per pod"
            print(f"{line} {peak_megabytes(snapshot, size):>6,.0f} MB" if arguments.memory else line, flush=True)


if __name__ == "__main__":
    main()
