"""Changes to the cluster at a fixed rate, made while a scheduler works.

`python -m benchmarks.churn` checks that Ballast's memory stays flat while nothing that it sees ever comes back.
"""

import contextlib
import itertools
import threading
import time
from collections import deque
from typing import Annotated

import numpy as np
import typer

from benchmarks.contestants import resident_megabytes
from benchmarks.novelties import Novelties, priority_classes
from benchmarks.races import guarded
from benchmarks.workloads import Size, node_name, numbered_node
from scheduler.sandbox.client import ApiError, Client
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.manifests import Manifest, merged, pod

ROUNDS_PER_SECOND = 10
ROUNDS_ALIVE = 40
FLAT_MB_PER_MINUTE = 0.1


def churn(cluster: Client, size: Size, stop: threading.Event) -> None:
    """Each round replaces a running pod and relabels a node. Once a second, a spare node joins or leaves."""
    spare = merged(numbered_node(size.nodes), {"spec": {"unschedulable": True}})
    started = time.monotonic()
    for number in itertools.count():
        if stop.wait(started + number / ROUNDS_PER_SECOND - time.monotonic()):
            return
        node = node_name(number % size.nodes)
        cluster.delete("Pod", f"running-{number}")
        cluster.create(pod(f"running-{number + size.nodes}", node=node))
        cluster.patch("Node", node, {"metadata": {"labels": {"example.com/round": str(number)}}})
        if number % (2 * ROUNDS_PER_SECOND) == 0:
            cluster.create(spare)
        elif number % ROUNDS_PER_SECOND == 0:
            cluster.delete("Node", spare["metadata"]["name"])


def _remove(cluster: Client, objects: list[Manifest]) -> None:
    for each in objects:
        with contextlib.suppress(ApiError):  # It may have been preempted.
            cluster.delete(each["kind"], each["metadata"]["name"])


def main(
    minutes: int = 20, rate: Annotated[float, typer.Option(help="New nodes a second, each with its pods.")] = 4
) -> None:
    """Print Ballast's memory each minute. Fails if it still grows in the second half."""
    with Sandbox() as sandbox:
        sandbox.create_many(priority_classes())
        ballast = guarded(sandbox).start()
        alive: deque[list[Manifest]] = deque()
        megabytes: list[float] = []
        started = time.monotonic()
        for number in itertools.count():
            time.sleep(max(0.0, started + number / rate - time.monotonic()))
            alive.append(Novelties(number).create(sandbox))
            if len(alive) > ROUNDS_ALIVE:
                _remove(sandbox, alive.popleft())
            if time.monotonic() - started >= 60 * (len(megabytes) + 1):
                megabytes.append(resident_megabytes(ballast))
                bound = ballast.metric("ballast_bindings_total", result="bound")
                victims = ballast.metric("scheduler_preemption_victims_sum")
                so_far = f"{number} nodes, {bound:.0f} pods bound, {victims:.0f} preempted"
                print(f"minute {len(megabytes)}: {megabytes[-1]:.1f} MB after {so_far}", flush=True)
            if len(megabytes) == minutes:
                break
    second_half = megabytes[max(0, minutes // 2 - 1) :]
    growth = np.polyfit(range(len(second_half)), second_half, 1)[0] if minutes > 1 else 0.0
    print(f"Growth in the second half: {growth:.2f} MB a minute (flat is under {FLAT_MB_PER_MINUTE})")
    raise typer.Exit(int(growth >= FLAT_MB_PER_MINUTE))


if __name__ == "__main__":
    typer.run(main)
